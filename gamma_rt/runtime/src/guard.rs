//! A guard whose arms keep their temporaries.

/// Like `match $pick { 0 => a, 1 => b, _ => c }`, but an arm's temporaries live on as they would
/// if the arm stood here alone.
///
/// A `match` arm, an `if` body and a statement each drop their temporaries when they end. A tuple's
/// field, a scrutinee and the value of a `break` do not, so the arms are reached through those
/// only. Nor does a block's last expression before edition 2024, and these blocks have this
/// crate's edition whatever the caller's is.
#[macro_export]
macro_rules! guard {
    ($pick:expr; $($number:literal => $arm:expr,)* _ => $last:expr) => {
        'guard: {
            let __gamma_arm = $pick;
            match (
                $('skip: { (if __gamma_arm != $number { break 'skip }, break 'guard $arm).0 },)*
                break 'guard $last,
            ) {
                _ => loop {},
            }
        }
    };
}

/// Evaluates `$stem`, and then `$rest`, which takes its value from `$name`. Unlike a `let` or a
/// `match`, it leaves the temporaries of both to the enclosing scope.
#[macro_export]
macro_rules! with_stem {
    ($name:ident = $stem:expr; $rest:expr) => {{
        let $name;
        ($name = $stem, $rest).1
    }};
}
