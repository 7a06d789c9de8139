# gnuplot -c plot.gp SERIES X_LABEL Y_LABEL log|linear
set terminal svg size 640, 340 font "sans-serif,12" background "white"
set datafile separator tab
stats ARG1 using 0 nooutput
set xlabel ARG2
set ylabel ARG3
set border 3
set tics nomirror
set grid linetype 1 linecolor "#e4e4e4"
set key outside right top Left reverse samplen 2
if (ARG4 eq "log") {
  set logscale xy
  set autoscale xfix
  set offsets graph 0.03, graph 0.03
  set xtics 125, 2
  unset mxtics
} else {
  set yrange [0:*]
}

colours = "#0072b2 #d55e00 #56b4e9 #e69f00 #009e73 #777777"
plot for [i = 1:STATS_blocks] ARG1 index i - 1 using 1:2 with linespoints \
  linecolor rgb word(colours, i) linewidth 2 pointtype 2 * i + 3 pointsize 0.6 \
  title columnheader(1)
