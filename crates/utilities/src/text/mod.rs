//! Utilities that print or transform a stream of text.

mod base64;
mod cat;
mod cmp;
mod comm;
mod cut;
mod date;
pub(crate) mod diff;
mod echo;
mod ends;
mod head;
mod nl;
mod od;
mod operands;
mod paste;
mod printf;
mod rev;
mod seq;
mod sha256sum;
mod sleep;
mod sort;
mod strings;
mod tac;
mod tail;
mod tee;
mod tr;
mod uniq;
mod wc;
mod yes;

use crate::Utility;

pub(crate) const UTILITIES: &[&Utility] = &[
    &base64::BASE64,
    &cat::CAT,
    &cmp::CMP,
    &comm::COMM,
    &cut::CUT,
    &date::DATE,
    &diff::DIFF,
    &echo::ECHO,
    &head::HEAD,
    &nl::NL,
    &od::OD,
    &paste::PASTE,
    &printf::PRINTF,
    &rev::REV,
    &seq::SEQ,
    &sha256sum::SHA256SUM,
    &sleep::SLEEP,
    &sort::SORT,
    &strings::STRINGS,
    &tac::TAC,
    &tail::TAIL,
    &tee::TEE,
    &tr::TR,
    &uniq::UNIQ,
    &wc::WC,
    &yes::YES,
];
