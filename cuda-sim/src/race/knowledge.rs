//! A vector clock that can have an entry for each of a million threads.
//!
//! It is an immutable binary trie. Clocks that descend from one another share nearly all their
//! nodes, so a copy is free and a union costs only as much as the two differ.

use std::rc::Rc;

/// For each key, the time before which its accesses are known to have happened.
#[derive(Clone, Default)]
pub(crate) struct Knowledge(Option<Rc<Node>>);

struct Node {
    /// The bits that all keys below share. The rest are zero.
    prefix: u64,
    /// The highest bit in which they differ, or 0 in a leaf.
    bit: u64,
    content: Content,
}

enum Content {
    Time(u64),
    Children([Rc<Node>; 2]),
}

fn above(bit: u64) -> u64 {
    !(bit | (bit - 1))
}

/// The recursion is at most as deep as a key is long.
fn union(a: &Rc<Node>, b: &Rc<Node>) -> Rc<Node> {
    if Rc::ptr_eq(a, b) {
        return a.clone();
    }
    let (wide, narrow) = if a.bit >= b.bit { (a, b) } else { (b, a) };
    let is_same_span = (a.prefix, a.bit) == (b.prefix, b.bit);
    let children = match (&wide.content, &narrow.content) {
        (Content::Time(x), Content::Time(y)) if is_same_span => {
            return if x >= y { wide } else { narrow }.clone();
        }
        (Content::Children(x), Content::Children(y)) if is_same_span => {
            [union(&x[0], &y[0]), union(&x[1], &y[1])]
        }
        (Content::Children(children), _) if narrow.prefix & above(wide.bit) == wide.prefix => {
            let (side, mut children) =
                (usize::from(narrow.prefix & wide.bit != 0), children.clone());
            children[side] = union(&children[side], narrow);
            children
        }
        _ => {
            let bit = 1 << (a.prefix ^ b.prefix).ilog2();
            let children = if a.prefix & bit == 0 { [a, b] } else { [b, a] }.map(Rc::clone);
            return Rc::new(Node {
                prefix: a.prefix & above(bit),
                bit,
                content: Content::Children(children),
            });
        }
    };
    let has_these_children = |node: &&Rc<Node>| match &node.content {
        Content::Children(own) => {
            Rc::ptr_eq(&own[0], &children[0]) && Rc::ptr_eq(&own[1], &children[1])
        }
        Content::Time(_) => false,
    };
    match [wide, narrow].into_iter().find(has_these_children) {
        Some(node) => node.clone(),
        None => Rc::new(Node {
            prefix: wide.prefix,
            bit: wide.bit,
            content: Content::Children(children),
        }),
    }
}

impl Knowledge {
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn time(&self, key: u64) -> u64 {
        let mut next = self.0.as_ref();
        while let Some(node) = next {
            match &node.content {
                Content::Time(time) => return if node.prefix == key { *time } else { 0 },
                Content::Children(children) => {
                    next = Some(&children[usize::from(key & node.bit != 0)])
                }
            }
        }
        0
    }

    pub fn learn(&mut self, other: &Knowledge) {
        match (&self.0, &other.0) {
            (Some(a), Some(b)) => self.0 = Some(union(b, a)),
            (None, Some(_)) => *self = other.clone(),
            (_, None) => {}
        }
    }

    pub fn raise(&mut self, key: u64, time: u64) {
        if time > 0 {
            self.learn(&Knowledge(Some(Rc::new(Node {
                prefix: key,
                bit: 0,
                content: Content::Time(time),
            }))));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unions_agree_with_a_table() {
        let mut clocks = vec![(Knowledge::default(), [0u64; 64]); 8];
        let mut state = 1u64;
        let mut next = |below: u64| {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1);
            ((state >> 33) % below) as usize
        };
        let key = |index: usize| (index as u64).pow(6);
        for step in 0..2000 {
            let (other, other_table) = clocks[next(8)].clone();
            let (clock, table) = &mut clocks[next(8)];
            let (index, time) = (next(64), next(step + 1) as u64);
            clock.raise(key(index), time);
            table[index] = table[index].max(time);
            if step % 5 == 0 {
                clock.learn(&other);
                *table = std::array::from_fn(|index| table[index].max(other_table[index]));
            }
            assert_eq!(*table, std::array::from_fn(|index| clock.time(key(index))));
        }
    }
}
