//! The example at the end of each command's help.

use clap::Command;

const EXAMPLES: [(&str, &str); 21] = [
    ("", "solve model.uai"),
    ("solve", "solve pump.bif --task mar --observe Noise=rattle --time-limit 1m --report run.html"),
    ("master", "master --state cluster --listen 0.0.0.0:7070"),
    ("worker", "worker --access cluster/worker.json --threads 8 --memory 16GiB"),
    ("launch", "launch slurm --state cluster --workers 20"),
    ("slurm", "launch slurm --state cluster --workers 20"),
    ("htcondor", "launch htcondor --access cluster/worker.json --workers 50"),
    ("submit", "submit model.uai --access cluster/client.json --time-limit 8h --detach"),
    ("jobs", "jobs --access cluster/client.json"),
    ("workers", "workers --access cluster/client.json --json"),
    ("watch", "watch 3 --access cluster/client.json"),
    ("result", "result 3 --access cluster/client.json --wait --report job3.html"),
    ("cancel", "cancel 3 --access cluster/client.json"),
    ("resume", "resume 3 --access cluster/client.json --time-limit 2h"),
    ("delete", "delete 3 --access cluster/client.json"),
    ("simulate", "simulate model.uai --workers 4 --threads 16"),
    ("info", "info model.uai --over 0,5,7"),
    ("score", "score model.uai model.MPE"),
    ("convert", "convert pump.net pump.bif"),
    ("generate", "generate grid --side 20 --seed 1 --output grid.uai"),
    ("completions", "completions zsh"),
];

pub fn added_to(command: Command) -> Command {
    let name = command.get_name().trim_prefix("aogrid");
    let listed = EXAMPLES.iter().find(|(listed, _)| *listed == name).map(|&(_, it)| it.into());
    // The others are the kinds of model, which need no option.
    let example = listed.unwrap_or_else(|| format!("generate {name} --seed 1 --output {name}.uai"));
    command.after_help(format!("Example:\n  aogrid {example}")).mut_subcommands(added_to)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(command: &Command) {
        let help = command.get_after_help().unwrap().to_string();
        let words: Vec<_> = help.split_whitespace().skip(1).collect();
        assert!(words.contains(&command.get_name()), "{help}");
        crate::command()
            .try_get_matches_from(words)
            .unwrap_or_else(|error| panic!("{help}: {error}"));
        command.get_subcommands().filter(|it| it.get_name() != "help").for_each(check);
    }

    #[test]
    fn every_command_has_an_example_of_itself_that_parses() {
        let mut command = crate::command();
        command.build();
        check(&command);
    }
}
