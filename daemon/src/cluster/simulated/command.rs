//! What a command would do, as far as can be told without running it.

use allot_formats::units::parse_duration;
use allot_scheduler::Millis;
use std::ffi::OsString;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outcome {
    pub duration: Millis,
    pub status: u8,
}

/// Knows `sleep`, `true`, `false`, `exit`, and a shell's script of those. Any other command takes
/// `otherwise` and succeeds.
pub fn outcome(command: &[OsString], otherwise: Millis) -> Outcome {
    let words: Option<Vec<_>> = command.iter().map(|word| word.to_str()).collect();
    words.and_then(|words| read(&words)).unwrap_or(Outcome { duration: otherwise, status: 0 })
}

fn read(words: &[&str]) -> Option<Outcome> {
    let (program, arguments) = words.split_first()?;
    let (duration, status) = match (program.rsplit('/').next()?, arguments) {
        ("true", _) => (0, 0),
        ("false", _) => (0, 1),
        ("exit", [status]) => (0, status.parse().ok()?),
        ("sleep", ["infinity"]) => (allot_formats::units::MAX_DURATION, 0),
        ("sleep", [time]) => (parse_duration(time).ok()?, 0),
        ("sh" | "bash", ["-c", script, ..]) => return read_script(script),
        _ => return None,
    };
    Some(Outcome { duration, status })
}

fn read_script(script: &str) -> Option<Outcome> {
    let mut whole = Outcome { duration: 0, status: 0 };
    for line in script.split([';', '\n']).filter(|line| !line.trim().is_empty()) {
        let words: Vec<_> = line.split_whitespace().collect();
        let command = words.strip_prefix(&["exec"]).unwrap_or(&words);
        let Outcome { duration, status } = read(command)?;
        whole = Outcome { duration: whole.duration.saturating_add(duration), status };
        if matches!(words[..], ["exit" | "exec", ..]) {
            break;
        }
    }
    Some(whole)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_gives_a_duration_and_a_status() {
        for (line, duration, status) in [
            ("/bin/true", 0, 0),
            ("false", 0, 1),
            ("sleep 0.25", 250, 0),
            ("/usr/bin/sleep 2h", 7_200_000, 0),
            ("sh -c 'sleep 1; sleep 2; exit 3; sleep 4'", 3_000, 3),
            ("bash -c 'exec sleep 5'", 5_000, 0),
            ("sleep soon", 77, 0),
            ("sh -c 'sleep 1; make'", 77, 0),
            ("python train.py", 77, 0),
        ] {
            let command: Vec<_> =
                shell_words::split(line).unwrap().into_iter().map(Into::into).collect();
            assert_eq!(outcome(&command, 77), Outcome { duration, status }, "{line}");
        }
    }
}
