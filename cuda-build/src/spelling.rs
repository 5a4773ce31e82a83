//! Guesses what a misspelt word was meant to be.

/// The candidate nearest to `word`, if one is near enough for `word` to be a typo of it.
///
/// The distance counts insertions, deletions, replacements and swaps of neighbours, and ignores the
/// case of ASCII letters. Of several equally near candidates, the first wins.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let limit = if word.len() < 3 { 0 } else { (word.len() / 4).clamp(1, 3) };
    let folded = fold(word);
    candidates
        .into_iter()
        .filter(|it| *it != word && it.len().abs_diff(word.len()) <= limit && word.len() <= 100)
        .map(|candidate| (strsim::osa_distance(&folded, &fold(candidate)), candidate))
        .filter(|(distance, _)| *distance <= limit)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// Lower case, and one character for each byte, so that the distance counts bytes as the limit
/// does.
fn fold(word: &str) -> String {
    word.bytes().map(|byte| char::from(byte.to_ascii_lowercase())).collect()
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
