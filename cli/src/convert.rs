//! `aogrid convert`: a model in another format, with the same distribution.

use std::io::{self, Write};
use std::path::PathBuf;

use aogrid_model::formats::{BifWriter, Format, ModelFile};
use aogrid_model::{is_stdin, uai};
use clap::Args;
use niffler::compression::Format as Compression;

use crate::failure::Failure;
use crate::model_args::FileArgs;
use crate::output::{note, print_with, protect, write_file};
use crate::values;

#[derive(Clone, Copy, PartialEq)]
enum Target {
    Uai,
    Logarithms,
    Bif,
}

const TARGETS: [(&str, Target); 3] =
    [("uai", Target::Uai), ("lg", Target::Logarithms), ("bif", Target::Bif)];
const COMPRESSIONS: [(&str, Compression); 4] = [
    ("gz", Compression::Gzip),
    ("xz", Compression::Lzma),
    ("bz2", Compression::Bzip),
    ("zst", Compression::Zstd),
];

#[derive(Args)]
pub struct ConvertArgs {
    #[command(flatten)]
    input: FileArgs,
    /// The file to write, or - for stdout; .gz, .xz, .bz2 or .zst compresses it
    out: PathBuf,
    /// The format to write [default: from the name of OUT]
    #[arg(long, value_name = "FORMAT", ignore_case = true, value_parser = values::named(&TARGETS))]
    to: Option<Target>,
}

impl ConvertArgs {
    pub fn run(self) -> Result<(), Failure> {
        let by_name = TARGETS
            .iter()
            .find(|(name, _)| Format::of(&self.out).is_some_and(|it| it.name == *name));
        let target = self.to.or(by_name.map(|&(_, target)| target)).ok_or_else(|| {
            Failure::Input(format!(
                "{}: convert writes .uai, .lg and .bif; name the file so, or pass --to",
                self.out.display()
            ))
        })?;
        protect(&self.out, std::slice::from_ref(&self.input.model))?;
        let mut file = self.input.read(None)?;
        if let Some(units) = file.legend.units {
            let costs = file.model.factors.iter_mut().flat_map(|factor| &mut factor.costs);
            costs.for_each(|cost| *cost /= units.unit);
        }
        let bif = (target == Target::Bif).then(|| BifWriter::new(&file)).transpose().map_err(
            |cause| {
                Failure::Input(format!(
                    "{}: BIF holds only Bayesian networks, and {cause}; convert it to UAI",
                    self.input.model.display()
                ))
            },
        )?;
        let write = |out: &mut dyn Write| match &bif {
            Some(bif) => bif.write(out),
            None if target == Target::Logarithms => uai::write_logarithms(out, &file.model),
            None => uai::write_model(out, &file.model),
        };
        let extension = self.out.extension().unwrap_or_default();
        match COMPRESSIONS.iter().find(|(known, _)| extension.eq_ignore_ascii_case(known)) {
            _ if is_stdin(&self.out) => print_with(write),
            None => write_file(&self.out, write),
            // An encoder ends its stream when it is dropped, where a failed write would go unseen.
            Some(&(_, compression)) => write_file(&self.out, |out| {
                let mut packed = Vec::new();
                let encoder =
                    niffler::get_writer(Box::new(&mut packed), compression, niffler::Level::Three);
                write(&mut io::BufWriter::new(encoder.map_err(io::Error::other)?))?;
                out.write_all(&packed)
            }),
        }?;
        say_what_differs(&file, target);
        Ok(())
    }
}

fn say_what_differs(ModelFile { model, legend }: &ModelFile, target: Target) {
    if target == Target::Bif && !model.is_normalised() {
        note("some rows do not sum to one; aogrid keeps them so, but other programs may not");
    }
    if legend.auxiliary > 0 {
        note(format_args!(
            "the last {} variables are auxiliary: the others determine them",
            legend.auxiliary
        ));
    }
    if let Some(units) = legend.units {
        note("each cost c has become the weight exp(-c)");
        units.ceiling.into_iter().for_each(|top| {
            note(format_args!("a total cost of {top} or more is no longer forbidden"))
        });
    }
}
