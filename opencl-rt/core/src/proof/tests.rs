use super::Operation::*;
use super::*;

/// Each operation's results for two values.
fn results(operation: Operation, a: i128, b: i128) -> Vec<i128> {
    let only_if = |holds: bool| Vec::from_iter(holds.then_some(a));
    match operation {
        Add => vec![a + b],
        Sub => vec![a - b],
        Mul => vec![a * b],
        // The checked source divides by 1 in place of 0.
        Div => vec![a.checked_div(b).unwrap_or(a)],
        Rem => vec![a.checked_rem(b).unwrap_or(0)],
        Shl => vec![a << (b & 63)],
        Shr => vec![a >> (b & 63)],
        And => vec![a & b],
        Or => vec![a | b, a ^ b],
        Min => vec![a.min(b)],
        Max => vec![a.max(b)],
        Either => vec![a, b],
        Both => only_if(a == b),
        AtMost => only_if(a <= b),
        AtLeast => only_if(a >= b),
        Unlike => only_if(a != b),
        Wrap | Within | Require => unreachable!(),
    }
}

#[test]
fn every_result_is_in_the_range_of_its_operation() {
    let ranges = Vec::from_iter((-4..=5).flat_map(|low| (low..=5).map(move |high| (low, high))));
    for operation in [
        Add, Sub, Mul, Div, Rem, Shl, Shr, And, Or, Min, Max, Either, Both, AtMost, AtLeast, Unlike,
    ] {
        for (a, b) in ranges.iter().flat_map(|a| ranges.iter().map(|b| (*a, *b))) {
            let (low, high) = operation.apply(a, b);
            for (x, y) in (a.0..=a.1).flat_map(|x| (b.0..=b.1).map(move |y| (x, y))) {
                for result in results(operation, x, y) {
                    assert!(
                        (low..=high).contains(&result),
                        "{operation:?} {a:?} {b:?}: {x}, {y}"
                    );
                }
            }
        }
    }
}

#[test]
fn a_range_that_may_overflow_is_its_whole_type() {
    let (ulong, most) = ((0, u64::MAX.into()), i128::from(u64::MAX));
    assert_eq!(
        Wrap.apply(Add.apply((5, most - 1), (1, 1)), ulong),
        (6, most)
    );
    assert_eq!(Wrap.apply(Add.apply((5, most), (1, 1)), ulong), ulong);
    let square = Mul.apply((most, most), (most, most));
    assert_eq!(Wrap.apply(Sub.apply(square, square), ulong), ulong);
}

#[test]
fn a_proof_holds_up_to_its_last_element() {
    let steps = [
        Step::Given(Input::GlobalId(0)),
        Step::Fixed(0, 9),
        Step::Apply(Require, 0, 1),
    ];
    let holds_for = |range| holds(&steps, &mut Vec::new(), |_| range);
    assert!(holds_for((0, 9)) && holds_for(NOTHING));
    assert!(!holds_for((0, 10)) && !holds_for((-1, 9)));
}
