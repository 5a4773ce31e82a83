//! One form of an instruction, and the notation that the table writes forms in.

use crate::values::Type;

pub struct Form {
    /// PTX that computes `d` from `a`, `b`, `c` and `e`.
    pub body: String,
    pub result: Type,
    pub inputs: Vec<Type>,
    /// `None` if results must be bit-equal.
    pub bound: Option<Bound>,
}

/// The error that the PTX manual allows an approximation, as powers of two.
#[derive(Clone, Copy)]
pub struct Bound {
    pub relative: f64,
    pub absolute: f64,
    /// The largest finite operand that the bound holds for.
    pub domain: f64,
}

impl Form {
    pub fn agrees(&self, operands: [u64; 4], simulated: u64, real: u64) -> bool {
        let Some(bound) = self.bound else {
            return simulated == real;
        };
        (0..=u32::from(self.result.is_pair)).all(|element| {
            let value = |bits: u64| self.result.to_f64(bits >> (16 * element));
            let (operand, simulated, real) = (value(operands[0]), value(simulated), value(real));
            // Among the subnormal numbers, the least error there can be is a whole step.
            let unit = value(1 << (16 * element));
            let allowed =
                (simulated.abs() * bound.relative.exp2()).max(bound.absolute.exp2()) + unit;
            (operand.is_finite() && operand.abs() > bound.domain)
                || simulated == real
                || (simulated.is_nan() && real.is_nan())
                || (simulated.is_finite() && (simulated - real).abs() <= allowed)
        })
    }
}

/// Every way to choose among the `<a/b/c>` in a pattern.
pub fn expand(pattern: &str) -> Vec<String> {
    let Some((head, (choices, tail))) =
        pattern.split_once('<').and_then(|(head, rest)| Some((head, rest.split_once('>')?)))
    else {
        return vec![pattern.to_owned()];
    };
    let tails = expand(tail);
    choices
        .split('/')
        .flat_map(|choice| tails.iter().map(move |tail| format!("{head}{choice}{tail}")))
        .collect()
}

/// The forms of a row: a pattern, the types that `$` stands for, and a signature with the result
/// first. `#` is the untyped register of `$`'s width. A bare opcode gets the usual operands.
pub fn forms(&(pattern, types, signature): &(&str, &str, &str)) -> Vec<Form> {
    let mut forms = Vec::new();
    for ty in types.split(' ') {
        let bits = format!("b{}", Type::parse(ty).register_bits());
        let signature: Vec<_> = signature.replace('$', ty).split(' ').map(Type::parse).collect();
        for mut body in expand(&pattern.replace('$', ty).replace('#', &bits)) {
            if !body.contains(' ') {
                body =
                    format!("{body} {};", ["d", "a", "b", "c", "e"][..signature.len()].join(", "));
            }
            forms.push(Form {
                body,
                result: signature[0],
                inputs: signature[1..].to_vec(),
                bound: None,
            });
        }
    }
    forms
}
