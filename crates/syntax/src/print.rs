//! Turns a tree back into source text, laid out as bash lays it out.

use crate::MAX_DEPTH;
use crate::tree::{
    AndOr, Argument, ArmEnd, Case, Command, CommandKind, Condition, Connector, Descriptor,
    FileMode, For, Function, HereDocument, Item, List, Pipeline, Redirect, Redirection, Timing,
};

/// A function's definition, as `declare -f` shows it.
pub fn function(function: &Function) -> Vec<u8> {
    Printer::default().finish(|printer| printer.function(function))
}

/// A function's body, with its braces.
pub fn function_body(function: &Function) -> Vec<u8> {
    Printer::default().finish(|printer| printer.function_body(&function.body))
}

/// A chain of pipelines on one line, as `jobs` shows it.
pub fn and_or(and_or: &AndOr) -> Vec<u8> {
    Printer { one_line: true, ..Printer::default() }.finish(|printer| printer.and_or(and_or))
}

/// A command on one line.
pub fn command(command: &Command) -> Vec<u8> {
    Printer { one_line: true, ..Printer::default() }.finish(|printer| printer.command(command))
}

#[derive(Default)]
struct Printer<'a> {
    text: Vec<u8>,
    indent: usize,
    one_line: bool,
    /// Here-documents whose bodies follow the current line.
    documents: Vec<&'a HereDocument>,
}

impl<'a> Printer<'a> {
    fn finish(mut self, print: impl FnOnce(&mut Self)) -> Vec<u8> {
        print(&mut self);
        self.flush_documents();
        self.text
    }

    fn put(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        self.text.extend_from_slice(text.as_ref());
        self
    }

    fn put_joined(&mut self, texts: impl IntoIterator<Item = &'a [u8]>, separator: &str) {
        for (number, text) in texts.into_iter().enumerate() {
            self.put(if number > 0 { separator } else { "" }).put(text);
        }
    }

    fn flush_documents(&mut self) {
        let documents = std::mem::take(&mut self.documents);
        for document in &documents {
            self.put("\n").put(&document.body().text).put(&document.delimiter);
        }
        self.put(if documents.is_empty() { "" } else { "\n" });
    }

    fn new_line(&mut self) -> &mut Self {
        if self.one_line {
            return self.put(" ");
        }
        self.flush_documents();
        let margin = "    ".repeat(self.indent);
        self.put("\n").put(margin)
    }

    /// Ends the last command of `list`, unless its `&` or a here-document does.
    fn terminate(&mut self, last: Option<&Item>) -> &mut Self {
        if !self.documents.is_empty() {
            self.flush_documents();
        } else if matches!(last, Some(Item::Foreground(_))) {
            self.put(";");
        }
        self
    }

    fn list(&mut self, list: &'a List) -> &mut Self {
        for (number, item) in list.items.iter().enumerate() {
            self.and_or(item.and_or());
            let more = number + 1 < list.items.len();
            if matches!(item, Item::Background(_)) {
                self.put(if more { " & " } else { " &" });
            } else if more {
                self.terminate(Some(item)).new_line();
            }
        }
        self
    }

    /// An indented list, and the start of the line after it.
    fn block(&mut self, list: &'a List, terminated: bool) -> &mut Self {
        self.indent += 1;
        if list.items.is_empty() && !self.one_line {
            self.put("\n");
        } else {
            self.new_line().list(list);
        }
        if terminated || self.one_line {
            self.terminate(list.items.last());
        }
        self.indent -= 1;
        self.new_line()
    }

    fn and_or(&mut self, and_or: &'a AndOr) {
        self.pipeline(&and_or.first);
        for (connector, pipeline) in &and_or.rest {
            self.put(if *connector == Connector::And { " && " } else { " || " }).pipeline(pipeline);
        }
    }

    fn pipeline(&mut self, pipeline: &'a Pipeline) {
        self.put(match pipeline.timing {
            Some(Timing::Default) => "time ",
            Some(Timing::Portable) => "time -p ",
            None => "",
        });
        self.put(if pipeline.negated { "! " } else { "" });
        for (number, command) in pipeline.commands.iter().enumerate() {
            self.put(if number > 0 { " | " } else { "" }).command(command);
        }
    }

    fn command(&mut self, command: &'a Command) {
        let start = self.text.len();
        self.command_kind(&command.kind);
        for redirection in &command.redirections {
            self.put(if self.text.len() > start { " " } else { "" }).redirection(redirection);
        }
    }

    fn command_kind(&mut self, kind: &'a CommandKind) {
        match kind {
            CommandKind::Simple(simple) => {
                let assignments = simple.assignments.iter().map(|each| each.text.as_slice());
                self.put_joined(
                    assignments.chain(simple.arguments.iter().map(Argument::text)),
                    " ",
                );
            }
            CommandKind::Group(list) => {
                self.put(if self.one_line { "{" } else { "{ " }).block(list, false).put("}");
            }
            CommandKind::Subshell(list) => {
                self.put("( ").list(list).flush_documents();
                self.put(" )");
            }
            CommandKind::If(choice) => self.if_command(&choice.branches, choice.otherwise.as_ref()),
            CommandKind::Loop(repeat) => {
                self.put(if repeat.until { "until " } else { "while " }).list(&repeat.condition);
                self.terminate(repeat.condition.items.last()).put(" do");
                self.block(&repeat.body, true).put("done");
            }
            CommandKind::For(each) => self.put("for ").loop_over_words(each),
            CommandKind::Select(each) => self.put("select ").loop_over_words(each),
            CommandKind::ArithmeticFor(count) => {
                let clauses = [&count.start, &count.condition, &count.step];
                let texts = clauses.map(|clause| match clause.word.text.trim_ascii_start() {
                    b"" => b"1",
                    text => text,
                });
                self.put("for ((").put_joined(texts, "; ");
                self.put("))").loop_body(&count.body);
            }
            CommandKind::Case(case) => self.case_command(case),
            CommandKind::Arithmetic(arithmetic) => {
                self.put("((").put(&arithmetic.word.text).put("))");
            }
            CommandKind::Condition(condition) => {
                self.put("[[ ").condition(condition).put(" ]]");
            }
            CommandKind::Function(function) => self.put("function ").function(function),
            CommandKind::Coprocess { name, body, .. } => {
                self.put("coproc ");
                if !matches!(body.kind, CommandKind::Simple(_)) {
                    self.put(name).put(" ");
                }
                self.command(body);
            }
        }
    }

    /// bash shows each `elif` as an `if` inside an `else`. A long chain stays flat, since that would
    /// be too deep to read back, and its margins would be quadratic.
    fn if_command(&mut self, branches: &'a [(List, List)], otherwise: Option<&'a List>) {
        let nested = if self.indent + branches.len() <= MAX_DEPTH / 2 { branches.len() } else { 1 };
        for (number, (condition, body)) in branches.iter().enumerate() {
            if number >= nested {
                self.put("el");
            } else if number > 0 {
                self.indent += 1;
                self.put("else").new_line();
            }
            self.put("if ").list(condition).terminate(condition.items.last());
            self.put(" then").block(body, true);
        }
        if let Some(body) = otherwise {
            self.put("else").block(body, true);
        }
        for _ in 1..nested {
            self.indent -= 1;
            self.put("fi;").new_line();
        }
        self.put("fi");
    }

    fn loop_over_words(&mut self, each: &'a For) {
        self.put(&each.variable).put(" in ");
        match &each.words {
            Some(words) => self.put_joined(words.iter().map(|word| word.text.as_slice()), " "),
            None => self.put_joined([b"\"$@\"".as_slice()], ""),
        }
        self.put(";").loop_body(&each.body);
    }

    fn loop_body(&mut self, body: &'a List) {
        self.new_line().put("do").block(body, true).put("done");
    }

    fn case_command(&mut self, case: &'a Case) {
        self.put("case ").put(&case.subject.text).put(" in ");
        self.indent += 1;
        for arm in &case.arms {
            self.new_line().put_joined(arm.patterns.iter().map(|word| word.text.as_slice()), " | ");
            self.put(")").block(&arm.body, false).put(match arm.end {
                ArmEnd::Stop => ";;",
                ArmEnd::FallThrough => ";&",
                ArmEnd::TestNext => ";;&",
            });
        }
        self.indent -= 1;
        self.new_line().put("esac");
    }

    fn function(&mut self, function: &'a Function) {
        self.put(&function.name.text).put(" () ").new_line().function_body(&function.body);
    }

    fn function_body(&mut self, body: &'a Command) {
        if matches!(body.kind, CommandKind::Group(_)) {
            return self.command(body);
        }
        self.indent += 1;
        self.put("{ ").new_line().command(body);
        self.indent -= 1;
        self.new_line().put("}");
    }

    fn condition(&mut self, condition: &'a Condition) -> &mut Self {
        match condition {
            Condition::Any(operands) | Condition::All(operands) => {
                let operator = if matches!(condition, Condition::Any(_)) { " || " } else { " && " };
                for (number, operand) in operands.iter().enumerate() {
                    self.put(if number > 0 { operator } else { "" }).condition(operand);
                }
                self
            }
            Condition::Not(inner) => self.put("! ").condition(inner),
            Condition::Group(inner) => self.put("( ").condition(inner).put(" )"),
            Condition::Unary(letter, word) => self.put([b'-', *letter, b' ']).put(&word.text),
            Condition::Binary(left, comparison, right) => {
                self.put(&left.text).put(format!(" {} ", comparison.operator())).put(&right.text)
            }
        }
    }

    fn redirection(&mut self, redirection: &'a Redirection) {
        match (&redirection.descriptor, &redirection.action) {
            (Descriptor::Variable(name), _) => self.put("{").put(name).put("}"),
            (Descriptor::Number(0), Redirect::File(FileMode::Read, _)) => self,
            (Descriptor::Number(1), Redirect::File(FileMode::Write | FileMode::Append, _)) => self,
            (Descriptor::Number(number), _) => self.put(number.to_string()),
            (_, Redirect::DuplicateInput(_)) => self.put("0"),
            (_, Redirect::DuplicateOutput(word)) if word.text.iter().all(u8::is_ascii_digit) => {
                self.put("1")
            }
            (Descriptor::Default, _) => self,
        };
        match &redirection.action {
            Redirect::File(mode, word) => self.put(mode.operator()).put(" ").put(&word.text),
            Redirect::DuplicateInput(word) => self.put("<&").put(&word.text),
            Redirect::DuplicateOutput(word) => self.put(">&").put(&word.text),
            Redirect::HereString(word) => self.put("<<< ").put(&word.text),
            Redirect::HereDocument(document) => {
                if !self.one_line {
                    self.documents.push(document);
                }
                let quote = if document.quoted { "'" } else { "" };
                self.put(if document.strip_tabs { "<<-" } else { "<<" });
                self.put(quote).put(&document.delimiter).put(quote)
            }
        };
    }
}
