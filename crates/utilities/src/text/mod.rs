//! Utilities that print or transform a stream of text.

mod cat;
mod cut;
mod echo;
mod ends;
mod head;
mod nl;
mod operands;
mod printf;
mod seq;
mod sleep;
mod sort;
mod tail;
mod tee;
mod tr;
mod uniq;
mod wc;
mod yes;

use crate::Utility;

pub(crate) const UTILITIES: &[&Utility] = &[
    &cat::CAT,
    &cut::CUT,
    &echo::ECHO,
    &head::HEAD,
    &nl::NL,
    &printf::PRINTF,
    &seq::SEQ,
    &sleep::SLEEP,
    &sort::SORT,
    &tail::TAIL,
    &tee::TEE,
    &tr::TR,
    &uniq::UNIQ,
    &wc::WC,
    &yes::YES,
];
