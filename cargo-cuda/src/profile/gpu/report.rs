//! Reads the pages that `ncu --import` prints of a report.
//!
//! They only look like CSV: tables follow each other, a kernel's table lacks the metrics that it has no use for, and
//! quotes inside a line of source are not escaped. The page with lines repeats instructions, and leaves out kernels
//! that have no lines. So the metrics come from the page without lines.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

const DURATION: &str = "gpu__time_duration.sum";

/// The options that print each of [`Pages`].
pub(super) const PAGES: [&[&str]; 3] = [
    &["--page=raw", "--metrics", DURATION],
    &["--page=source", "--print-source=sass"],
    &["--page=source", "--print-source=cuda,sass"],
];

/// The name of each of [`Metrics`], and the heading that it gets if the user asks for a section that has it.
const COLUMNS: [(&str, &str); 8] = [
    ("inst_executed", "Instructions Executed"),
    ("thread_inst_executed", "Thread Instructions Executed"),
    ("thread_inst_executed_true", "Predicated-On Thread Instructions Executed"),
    ("memory_l2_theoretical_sectors_global", "L2 Theoretical Sectors Global"),
    ("memory_l2_theoretical_sectors_global_ideal", "L2 Theoretical Sectors Global Ideal"),
    ("memory_l1_wavefronts_shared", "L1 Wavefronts Shared"),
    ("memory_l1_wavefronts_shared_ideal", "L1 Wavefronts Shared Ideal"),
    ("memory_l2_theoretical_sectors_local", "L2 Theoretical Sectors Local"),
];

/// The metrics to collect.
pub(super) fn metrics<'a>() -> impl Iterator<Item = &'a str> {
    COLUMNS.into_iter().map(|(name, _)| name).chain([DURATION])
}

pub(super) struct Pages<'a> {
    pub(super) times: &'a str,
    pub(super) instructions: &'a str,
    pub(super) lines: &'a str,
}

pub(super) struct Report {
    /// The name of the first process that launched a kernel.
    pub(super) program: String,
    pub(super) launches: Vec<Launch>,
}

pub(super) struct Launch {
    pub(super) symbol: String,
    pub(super) duration: Option<Duration>,
    /// In the order of their addresses.
    pub(super) instructions: Vec<Instruction>,
}

/// A file, as the compiler named it, and a line in it.
pub(super) type Line = (String, u32);

pub(super) struct Instruction {
    /// The disassembly.
    pub(super) text: String,
    pub(super) metrics: Metrics,
    /// Its own line. The first instruction of an inlined call also has the lines of its callers.
    pub(super) lines: BTreeSet<Line>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Metrics {
    pub(super) warps: u64,
    pub(super) threads: u64,
    /// Those of `threads` whose predicate held.
    pub(super) enabled_threads: u64,
    /// The actual number and the ideal one.
    pub(super) sectors: [u64; 2],
    pub(super) wavefronts: [u64; 2],
    pub(super) local_sectors: u64,
}

impl Report {
    /// `None` if the pages have another form.
    pub(super) fn parse(pages: Pages<'_>) -> Option<Report> {
        let (program, durations) = durations(pages.times)?;
        let (mut tables, lines) = (tables(pages.instructions), lines(pages.lines));
        let mut launches = Vec::new();
        for (symbol, durations) in durations {
            let tables = without_copies(tables.remove(symbol)?, durations.len());
            for (table, duration) in tables.iter().zip(durations) {
                let lines = |address| lines.get(&(symbol, address)).cloned().unwrap_or_default();
                let instructions = instructions(table, lines)?;
                launches.push(Launch { symbol: symbol.into(), duration, instructions });
            }
        }
        tables.is_empty().then(|| Report { program: program.into(), launches })
    }
}

/// A row of headings, and one for each instruction.
type Table<'a> = Vec<Vec<&'a str>>;

/// The tables of each symbol.
fn tables(page: &str) -> HashMap<&str, Vec<Table<'_>>> {
    let (mut tables, mut latest) = (HashMap::<_, Vec<Table<'_>>>::new(), "");
    for row in rows(page) {
        if let ["Kernel Name", symbol] = row[..] {
            tables.entry(symbol).or_default().push(Table::new());
            latest = symbol;
        } else if let Some(table) = tables.get_mut(latest).and_then(|it| it.last_mut()) {
            table.push(row);
        }
    }
    tables
}

/// One table for each of `launches`. Nsight Compute 2025.3 prints those of most modules twice in a row.
fn without_copies(tables: Vec<Table<'_>>, launches: usize) -> Vec<Table<'_>> {
    let (mut copies, mut is_paired) = (tables.len().saturating_sub(launches), false);
    let mut kept = Vec::new();
    for table in tables {
        is_paired = !is_paired && copies > 0 && kept.last() == Some(&table);
        if is_paired {
            copies -= 1;
        } else {
            kept.push(table);
        }
    }
    kept
}

fn instructions<'a>(
    table: &Table<'a>,
    lines: impl Fn(&'a str) -> BTreeSet<Line>,
) -> Option<Vec<Instruction>> {
    let (headings, rows) = table.split_first()?;
    let columns =
        COLUMNS.map(|(name, label)| headings.iter().position(|&it| it == name || it == label));
    // Every kernel executes instructions.
    columns[0]?;
    let instruction = |row: &Vec<&'a str>| {
        let values = columns.map(|it| it.and_then(|at| number(row.get(at)?)).unwrap_or(0));
        let [
            warps,
            threads,
            enabled_threads,
            global,
            ideal_global,
            shared,
            ideal_shared,
            local_sectors,
        ] = values;
        let (sectors, wavefronts) = ([global, ideal_global], [shared, ideal_shared]);
        let metrics =
            Metrics { warps, threads, enabled_threads, sectors, wavefronts, local_sectors };
        Some(Instruction { text: row.get(1)?.trim().into(), metrics, lines: lines(row.first()?) })
    };
    rows.iter().map(instruction).collect()
}

/// The fields of each row. Messages have no quotes.
fn rows(page: &str) -> impl Iterator<Item = Vec<&str>> {
    let inner = page
        .lines()
        .filter_map(|it| it.trim_end().trim_end_matches(',').strip_prefix('"')?.strip_suffix('"'));
    inner.map(|row| row.split("\",\"").collect())
}

/// A whole number, with any locale's separators between its digits.
fn number(field: &str) -> Option<u64> {
    field.replace(|it: char| !it.is_ascii_digit(), "").parse().ok()
}

/// How long each launch of each symbol took, if that was measured.
type Durations<'a> = BTreeMap<&'a str, Vec<Option<Duration>>>;

/// The name of the first process, and the launches.
fn durations(page: &str) -> Option<(&str, Durations<'_>)> {
    let (mut rows, mut durations) = (rows(page), Durations::new());
    let Some(headings) = rows.next() else { return Some(("", durations)) };
    let [process, symbol, time] = ["Process Name", "Kernel Name", DURATION]
        .map(|name| headings.iter().position(|&it| it == name));
    let mut program = None;
    // The second row has the units.
    for row in rows.skip(1) {
        program.get_or_insert(*row.get(process?)?);
        let duration = number(row.get(time?)?).map(Duration::from_nanos);
        durations.entry(*row.get(symbol?)?).or_default().push(duration);
    }
    Some((program.unwrap_or_default(), durations))
}

/// The lines of each symbol's addresses.
fn lines(page: &str) -> HashMap<(&str, &str), BTreeSet<Line>> {
    let (mut file, mut symbol, mut line) = ("", "", None);
    let mut lines = HashMap::<_, BTreeSet<Line>>::new();
    for row in rows(page) {
        match row[..] {
            ["File Path", path] => file = path,
            ["Function Name", name] => symbol = name,
            ["", "", address, ..] => lines
                .entry((symbol, address))
                .or_default()
                .extend(line.map(|it| (file.to_owned(), it))),
            [first, ..] => line = number(first).and_then(|it| u32::try_from(it).ok()),
            [] => {}
        }
    }
    lines
}
