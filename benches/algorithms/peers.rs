//! Runs the peers' programs. Their sources are embedded, so the benchmark also runs from a bundle.
//!
//! Each takes the numbers of warm-up and timed calls, the lengths with commas between them, and the
//! rows. It prints one line for each figure: the row, the length, the peer and the time in µs.

use std::fs;
use std::process::{Command, Stdio};

use crate::Outcome;
use crate::measure::{TIMED_CALLS, WARM_UP_CALLS};

#[derive(Clone, Copy, PartialEq)]
pub enum Peers {
    Cub,
    /// PyTorch and CuPy.
    Python,
}

pub struct PeerTime {
    pub row: String,
    pub len: usize,
    pub peer: String,
    pub micros: f64,
}

impl Peers {
    pub fn time(self, rows: &[&str], lengths: &[usize]) -> Outcome<Vec<PeerTime>> {
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let folder = tempfile::tempdir()?;
        let mut command = match self {
            Self::Cub => {
                fs::write(folder.path().join("peers.cu"), include_str!("peers.cu"))?;
                let flags = ["-O3", "-std=c++17", "-arch=native", "peers.cu", "-o", "peers"];
                output(Command::new("nvcc").args(flags).current_dir(&folder))?;
                Command::new(folder.path().join("peers"))
            }
            Self::Python => {
                let script = folder.path().join("peers.py");
                fs::write(&script, include_str!("peers.py"))?;
                let mut python = Command::new("python3");
                python.arg(script);
                python
            }
        };
        let lengths: Vec<_> = lengths.iter().map(usize::to_string).collect();
        command.args([WARM_UP_CALLS.to_string(), TIMED_CALLS.to_string(), lengths.join(",")]);
        output(command.args(rows))?.lines().map(parse).collect()
    }
}

fn parse(line: &str) -> Outcome<PeerTime> {
    let [row, len, peer, micros] = *Vec::from_iter(line.split(' ')) else {
        return Err(format!("a peer printed `{line}`, which is no figure").into());
    };
    Ok(PeerTime { row: row.into(), len: len.parse()?, peer: peer.into(), micros: micros.parse()? })
}

fn output(command: &mut Command) -> Outcome<String> {
    let program = command.get_program().display().to_string();
    match command.stderr(Stdio::inherit()).output() {
        Ok(output) if output.status.success() => Ok(String::from_utf8(output.stdout)?),
        Ok(output) => Err(format!("`{program}` ended with {}", output.status).into()),
        Err(error) => Err(format!("the peers need `{program}`: {error}").into()),
    }
}
