//! Guesses what a misspelt word was meant to be.

/// The candidate nearest to `word`, if one is near enough to be a slip of the hand.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let limit = if word.len() < 3 { 0 } else { (word.len() / 4).clamp(1, 3) };
    candidates
        .into_iter()
        .filter(|it| *it != word && it.len().abs_diff(word.len()) <= limit && word.len() <= 100)
        .map(|candidate| (distance(word.as_bytes(), candidate.as_bytes()), candidate))
        .filter(|(distance, _)| *distance <= limit)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// Insertions, deletions, replacements and swaps of neighbours. Case is free.
fn distance(a: &[u8], b: &[u8]) -> usize {
    let same = |i: usize, j: usize| a[i - 1].eq_ignore_ascii_case(&b[j - 1]);
    let mut rows = vec![(0..=b.len()).collect::<Vec<usize>>()];
    for i in 1..=a.len() {
        let mut row = vec![i];
        for j in 1..=b.len() {
            let replace = rows[i - 1][j - 1] + usize::from(!same(i, j));
            let mut best = replace.min(rows[i - 1][j] + 1).min(row[j - 1] + 1);
            if i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j) {
                best = best.min(rows[i - 2][j - 2] + 1);
            }
            row.push(best);
        }
        rows.push(row);
    }
    rows[a.len()][b.len()]
}

#[cfg(test)]
mod tests {
    use super::closest;

    #[test]
    fn only_near_words_are_offered() {
        let known = ["threadIdx", "blockIdx", "dest", "n"];
        assert_eq!(closest("threadidx", known), Some("threadIdx"));
        assert_eq!(closest("dset", known), Some("dest"));
        assert_eq!(closest("m", known), None);
        assert_eq!(closest("banana", known), None);
    }
}
