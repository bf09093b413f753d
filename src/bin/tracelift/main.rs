//! The `tracelift` command: runs, compiles, shows and converts programs in StableHLO or in the IR's own text.

mod compile;
mod run;
mod source;

use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tracelift::{Options, Stage, catch, stablehlo};

use source::Source;

/// What a command gives, or the message with which it fails.
type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

/// Runs, compiles, shows and converts array programs, written in StableHLO or in tracelift's IR.
#[derive(Parser)]
#[command(name = "tracelift", version)]
enum Command {
    /// Runs a program and prints its outputs.
    Run(run::Arguments),
    /// Writes a program as an object file and a C header.
    Compile(compile::Arguments),
    /// Prints a program at one stage of compilation.
    Show {
        /// A file of StableHLO or of tracelift's IR, or `-` for standard input.
        program: PathBuf,
        /// How far to compile it. Cranelift's IR is that for 128-bit vectors.
        #[arg(long, default_value = "program", value_parser = stages())]
        stage: Stage,
    },
    /// Prints a program as StableHLO.
    Export {
        /// A file of StableHLO or of tracelift's IR, or `-` for standard input.
        program: PathBuf,
    },
}

fn stages() -> impl TypedValueParser<Value = Stage> {
    PossibleValuesParser::new(Stage::ALL.iter().map(|stage| stage.name()))
        .map(|name| *Stage::ALL.iter().find(|stage| stage.name() == name).expect("the parser takes only these"))
}

impl Command {
    /// What the command prints.
    fn execute(&self) -> Outcome<String> {
        match self {
            Command::Run(arguments) => run::run(arguments),
            Command::Compile(arguments) => compile::compile(arguments),
            Command::Show { program, stage } => {
                // Wider code comes from our own emitter, which would leave Cranelift nothing to show.
                let options = Options::current();
                let options = if *stage == Stage::Cranelift { options.with_simd(128) } else { options };
                let program = Source::read(program)?.parse()?;
                Ok(options.scope(|| program.show(*stage))?)
            }
            Command::Export { program } => Ok(stablehlo::export(&Source::read(program)?.parse()?)?),
        }
    }
}

fn print(text: &str) -> Outcome<()> {
    let mut out = io::stdout().lock();
    match text.lines().try_for_each(|line| writeln!(out, "{line}")) {
        // A reader such as `head` has seen enough.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}

fn main() -> ExitCode {
    let command = Command::parse();
    let outcome = catch(|| command.execute()).unwrap_or_else(|error| Err(without_source(&error).into()));
    let Err(error) = outcome.and_then(|text| print(&text)) else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}

/// An error's line of Rust is one of this binary's, which tells its user nothing.
fn without_source(error: &tracelift::Error) -> String {
    match error {
        tracelift::Error::Misuse { op, message, .. } => format!("{op}: {message}"),
        tracelift::Error::Check { message, .. } => message.clone(),
        other => other.to_string(),
    }
}
