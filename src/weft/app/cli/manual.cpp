// The man pages and bash's completion, made from the definitions of the command line.

#include <filesystem>
#include <fstream>

#include "weft/app/cli/commands.hpp"
#include "weft/base/text.hpp"

namespace weft::app {
namespace {

struct ManualOptions {
  const CLI::App* program = nullptr;
  std::string folder;
};

/// "weft sim exec", with `separator` for the blanks.
std::string full_name(const CLI::App& command, char separator) {
  const CLI::App* parent = command.get_parent();
  return (parent ? full_name(*parent, separator) + separator : "") + command.get_name();
}

std::vector<const CLI::App*> shown_commands(const CLI::App& command) {
  return command.get_subcommands([](const CLI::App* each) { return !each->get_group().empty(); });
}

std::vector<const CLI::Option*> shown_options(const CLI::App& command) {
  return command.get_options([](const CLI::Option* each) { return !each->get_group().empty(); });
}

std::vector<std::string> spellings_of(const CLI::Option& option) {
  std::vector<std::string> names;
  for (const std::string& name : option.get_snames()) names.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) names.push_back("--" + name);
  return names;
}

bool takes_value(const CLI::Option& option) { return option.get_items_expected_max() != 0; }

std::string roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char c : text) {
    switch (c) {
      case '\\': escaped += "\\e"; break;
      case '-': escaped += "\\-"; break;
      case '\'': escaped += "\\(aq"; break;
      case '\n': escaped += "\n\\&"; break;
      default: escaped += c;
    }
  }
  return escaped;
}

std::string man_synopsis(const CLI::App& command) {
  std::string text = "[OPTIONS]";
  for (const CLI::Option* option : shown_options(command)) {
    if (option->nonpositional()) continue;
    const std::string name = option->get_name() + (option->get_expected_max() > 1 ? "..." : "");
    text += option->get_required() ? " " + name : " [" + name + "]";
  }
  return shown_commands(command).empty() ? text : text + " COMMAND";
}

std::string man_page(const CLI::App& command) {
  std::string page =
      fmt::format(".TH {} 1 \"\" \"weft " WEFT_VERSION
                  "\"\n.SH NAME\n{} \\- {}\n.SH SYNOPSIS\n.B {}\n{}\n.SH OPTIONS\n",
                  full_name(command, '-'), full_name(command, '-'), roff(command.get_description()),
                  full_name(command, ' '), roff(man_synopsis(command)));
  for (const CLI::Option* option : shown_options(command)) {
    const bool is_flag = option->nonpositional();
    page += fmt::format(
        ".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n",
        roff(is_flag ? CLI::detail::join(spellings_of(*option), ", ") : option->get_name()),
        roff(is_flag && takes_value(*option) ? option->get_type_name() : ""),
        roff(option->get_description()));
  }
  if (!shown_commands(command).empty()) page += ".SH COMMANDS\n";
  for (const CLI::App* each : shown_commands(command)) {
    page += fmt::format(".TP\n.BR {} (1)\n{}\n", roff(full_name(*each, '-')),
                        roff(each->get_description()));
  }
  if (!command.get_footer().empty()) {
    page += fmt::format(".SH NOTES\n.nf\n{}\n.fi\n", roff(command.get_footer()));
  }
  return page + fmt::format(".SH SEE ALSO\n{}The manual is installed in share/doc/weft.\n",
                            command.get_parent() ? ".BR weft (1).\n" : "");
}

std::string completion_case(const CLI::App& command) {
  std::string commands;
  std::string options;
  std::string valued;
  for (const CLI::App* each : shown_commands(command)) commands += each->get_name() + ' ';
  for (const CLI::Option* option : shown_options(command)) {
    for (const std::string& name : spellings_of(*option)) {
      options += name + ' ';
      if (takes_value(*option)) valued += name + ' ';
    }
  }
  return fmt::format("      '{}') commands=' {}' options=' {}' valued=' {}' ;;\n",
                     full_name(command, ' '), commands, options, valued);
}

constexpr std::string_view kCompletionStart =
    R"(# Completion of weft's commands and options, for bash.
_weft() {
  local path=weft commands options valued word i
  for ((i = 1; i <= COMP_CWORD; i++)); do
    case $path in
)";

constexpr std::string_view kCompletionEnd = R"(    esac
    word=${COMP_WORDS[i]}
    ((i < COMP_CWORD)) || break
    [[ $word != -- ]] || return 0
    if [[ $commands == *" $word "* ]]; then path+=" $word"; fi
  done
  [[ $valued != *" ${COMP_WORDS[COMP_CWORD - 1]} "* ]] || return 0
  if [[ $word == -* ]]; then commands=$options; fi
  mapfile -t COMPREPLY < <(compgen -W "$commands" -- "$word")
}
complete -o default -F _weft weft
)";

Outcome write_manual(const ManualOptions& options) {
  const std::filesystem::path folder = options.folder;
  std::error_code ignored;  // the writes fail too
  std::filesystem::create_directories(folder / "man1", ignored);
  bool written = true;
  const auto write = [&](const std::filesystem::path& name, const std::string& text) {
    written = written && std::ofstream(folder / name) << text << std::flush;
  };

  std::string completion(kCompletionStart);
  std::vector<const CLI::App*> commands{options.program};
  for (std::size_t i = 0; i < commands.size(); ++i) {
    const CLI::App& command = *commands[i];
    write("man1/" + full_name(command, '-') + ".1", man_page(command));
    completion += completion_case(command);
    for (const CLI::App* each : shown_commands(command)) commands.push_back(each);
  }
  write("weft.bash", completion.append(kCompletionEnd));
  if (!written) return fail("cannot write the manual into {}", options.folder);
  return ExitStatus::fine;
}

}  // namespace

void add_manual_command(CommandLine& line) {
  CLI::App& command =
      *line.program()
           .add_subcommand("write-manual", "Write the man pages and the completion, for the build")
           ->group("");
  ManualOptions& options = line.bind(command, write_manual);
  options.program = &line.program();
  command.add_option("DIR", options.folder)->required();
}

}  // namespace weft::app
