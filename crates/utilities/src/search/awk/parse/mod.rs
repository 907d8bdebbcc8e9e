//! Parses an awk program: its rules and functions, and the names that they use.

mod expression;
mod statement;

use belay_gate::{Stop, Task};
use bstr::ByteSlice;

use super::lexer::{Lexer, Token};
use super::program::{Builtin, Function, Pattern, Program, Rule, Special, Statement, Variable};

/// How deep statements and expressions may nest. It bounds every recursion over the tree.
const MAX_DEPTH: usize = 200;

const KEYWORDS: [&str; 20] = [
    "BEGIN", "END", "break", "continue", "delete", "do", "else", "exit", "for", "func", "function",
    "getline", "if", "in", "next", "nextfile", "print", "printf", "return", "while",
];

/// Names that mean something to gawk and nothing here.
pub(super) const GAWK_ONLY: [&str; 24] = [
    "BEGINFILE",
    "BINMODE",
    "ENDFILE",
    "ERRNO",
    "FIELDWIDTHS",
    "FPAT",
    "FUNCTAB",
    "IGNORECASE",
    "LINT",
    "PREC",
    "PROCINFO",
    "ROUNDMODE",
    "SYMTAB",
    "TEXTDOMAIN",
    "bindtextdomain",
    "compl",
    "dcgettext",
    "dcngettext",
    "isarray",
    "mkbool",
    "mktime",
    "patsplit",
    "switch",
    "typeof",
];

pub(super) enum ProgramError {
    Invalid(String),
    /// Valid in gawk, but not implemented.
    Unsupported(String),
    Stopped(Stop),
}

type Parsed<T> = Result<T, ProgramError>;

/// Returns the program, and the letters that its strings escape to no effect.
pub(super) fn parse(source: &[u8], utf8: bool, task: &Task) -> Parsed<(Program, Vec<u8>)> {
    let globals = Special::ALL.iter().map(|&(name, _)| name.to_owned()).collect();
    let mut parser = Parser {
        source,
        lexer: Lexer::new(source),
        token: Token::Newline,
        program: Program { globals, ..Program::default() },
        utf8,
        task,
        function: None,
        parameters: Vec::new(),
        passed_on: Vec::new(),
        depth: 0,
        loops: 0,
        in_rule: false,
        in_print: false,
    };
    parser.items()?;
    parser.spread_array_use().map_err(ProgramError::Stopped)?;
    Ok((parser.program, parser.lexer.needless_escapes))
}

/// A function's parameter, as indices.
type Parameter = (usize, usize);

struct Parser<'a> {
    source: &'a [u8],
    lexer: Lexer<'a>,
    token: Token<'a>,
    program: Program,
    utf8: bool,
    task: &'a Task,
    function: Option<usize>,
    parameters: Vec<&'a str>,
    /// Each parameter that is handed straight to another function, and what it becomes there.
    passed_on: Vec<(Parameter, Parameter)>,
    depth: usize,
    loops: usize,
    in_rule: bool,
    /// Here `>` and `|` redirect.
    in_print: bool,
}

impl<'a> Parser<'a> {
    fn error(&self, message: &str) -> ProgramError {
        let (before, after) = self.source.split_at(self.lexer.start);
        let start = before.rfind_byte(b'\n').map_or(0, |end| end + 1);
        let line =
            &self.source[start..before.len() + after.find_byte(b'\n').unwrap_or(after.len())];
        let (number, column) =
            (before.find_iter("\n").count() + 1, before[start..].chars().count());
        ProgramError::Invalid(format!(
            "line {number}: {message}\n  {}\n  {}^",
            line.as_bstr(),
            " ".repeat(column)
        ))
    }

    fn unexpected<T>(&self) -> Parsed<T> {
        Err(self.error("syntax error"))
    }

    fn advance(&mut self) -> Parsed<()> {
        // Names are looked up in a list, so a huge program takes long.
        self.task.check().map_err(ProgramError::Stopped)?;
        self.token = self.lexer.next().map_err(|message| self.error(message))?;
        match self.token {
            Token::Symbol(text @ ("|&" | "@" | "::")) => {
                Err(ProgramError::Unsupported(text.into()))
            }
            Token::Word(word) if GAWK_ONLY.contains(&word) => {
                Err(ProgramError::Unsupported(word.into()))
            }
            _ => Ok(()),
        }
    }

    fn at(&self, text: &str) -> bool {
        matches!(self.token, Token::Symbol(found) | Token::Word(found) if found == text)
    }

    fn take(&mut self, text: &str) -> Parsed<bool> {
        let found = self.at(text);
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    /// Takes a token that a line may break after.
    fn take_joiner(&mut self, text: &str) -> Parsed<bool> {
        let found = self.take(text)?;
        if found {
            self.skip_newlines()?;
        }
        Ok(found)
    }

    fn require(&mut self, text: &str) -> Parsed<()> {
        if self.take(text)? { Ok(()) } else { self.unexpected() }
    }

    fn skip_newlines(&mut self) -> Parsed<()> {
        while self.token == Token::Newline {
            self.advance()?;
        }
        Ok(())
    }

    fn skip_terminators(&mut self) -> Parsed<()> {
        self.skip_newlines()?;
        while self.take_joiner(";")? {}
        Ok(())
    }

    fn deepen(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            Err(self.error("the program is nested too deeply"))
        } else {
            Ok(())
        }
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let depth = self.depth;
        self.deepen()?;
        let parsed = belay_gate::stack::with_room(|_| parse(self));
        self.depth = depth;
        parsed
    }

    fn items(&mut self) -> Parsed<()> {
        loop {
            self.skip_terminators()?;
            self.in_rule = false;
            if self.token == Token::End {
                return Ok(());
            } else if self.take("function")? || self.take("func")? {
                self.function_definition()?;
            } else if self.take("BEGIN")? {
                let block = self.block()?;
                self.program.begin.push(block);
            } else if self.take("END")? {
                let block = self.block()?;
                self.program.end.push(block);
                self.program.reads_input = true;
            } else {
                self.rule()?;
            }
        }
    }

    fn rule(&mut self) -> Parsed<()> {
        (self.in_rule, self.program.reads_input) = (true, true);
        let pattern = if self.at("{") {
            Pattern::Always
        } else {
            let first = self.expression()?;
            if self.take_joiner(",")? {
                Pattern::Range(first, self.expression()?)
            } else {
                Pattern::When(first)
            }
        };
        let action = match self.token {
            Token::Newline | Token::End | Token::Symbol(";") => Statement::Print(Vec::new(), None),
            _ => self.block()?,
        };
        self.program.rules.push(Rule { pattern, action });
        Ok(())
    }

    fn function_definition(&mut self) -> Parsed<()> {
        let name = self.name()?;
        let index = self.function_named(name);
        if self.program.functions[index].body.is_some() {
            return Err(self.error(&format!("function `{name}' is defined twice")));
        }
        self.require("(")?;
        while !self.take_joiner(")")? {
            if !self.parameters.is_empty() && !self.take_joiner(",")? {
                return self.unexpected();
            }
            let parameter = self.name()?;
            self.parameters.push(parameter);
        }
        self.program.functions[index].array_parameters = vec![false; self.parameters.len()];
        (self.function, self.in_rule) = (Some(index), true);
        self.program.functions[index].body = Some(self.block()?);
        self.function = None;
        self.parameters.clear();
        Ok(())
    }

    fn function_named(&mut self, name: &str) -> usize {
        let functions = &mut self.program.functions;
        functions.iter().position(|function| function.name == name).unwrap_or_else(|| {
            functions.push(Function { name: name.to_owned(), ..Function::default() });
            functions.len() - 1
        })
    }

    fn at_name(&self) -> bool {
        matches!(self.token, Token::Word(word) if !KEYWORDS.contains(&word) && Builtin::named(word).is_none())
    }

    fn name(&mut self) -> Parsed<&'a str> {
        match self.token {
            Token::Word(name) if self.at_name() => self.advance().map(|()| name),
            _ => self.unexpected(),
        }
    }

    fn variable(&mut self, name: &str) -> Variable {
        if let Some(slot) = self.parameters.iter().position(|&parameter| parameter == name) {
            return Variable::Local(slot);
        }
        self.program.global(name).unwrap_or_else(|| {
            self.program.globals.push(name.to_owned());
            Variable::Global(self.program.globals.len() - 1)
        })
    }

    fn array(&mut self) -> Parsed<Variable> {
        let name = self.name()?;
        let variable = self.variable(name);
        self.note_array_use(variable);
        Ok(variable)
    }

    fn note_array_use(&mut self, variable: Variable) {
        if let (Some(function), Variable::Local(slot)) = (self.function, variable) {
            self.program.functions[function].array_parameters[slot] = true;
        }
    }

    /// A parameter that is handed on to be used as an array is an array too.
    fn spread_array_use(&mut self) -> Result<(), Stop> {
        let functions = &mut self.program.functions;
        let mut changed = true;
        while std::mem::take(&mut changed) {
            self.task.check()?;
            for &((caller, slot), (callee, position)) in &self.passed_on {
                if functions[callee].array_parameters.get(position) == Some(&true) {
                    changed |=
                        !std::mem::replace(&mut functions[caller].array_parameters[slot], true);
                }
            }
        }
        Ok(())
    }
}
