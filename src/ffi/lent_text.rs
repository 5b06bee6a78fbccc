//! Strings that C borrows from its thread.

use super::status::c_text;
use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::mem::ManuallyDrop;

#[derive(Clone, Copy)]
pub(super) enum LentText {
    LastError,
    Report,
}

thread_local! {
    /// Has no destructor, since exit handlers run after those and may still call the library.
    static TEXTS: RefCell<ManuallyDrop<[Option<CString>; 2]>> =
        const { RefCell::new(ManuallyDrop::new([None, None])) };
    static CLEANER: Cleaner = const { Cleaner };
}

/// Frees the texts as their thread ends.
struct Cleaner;

impl Drop for Cleaner {
    fn drop(&mut self) {
        TEXTS.with_borrow_mut(|texts| texts.fill(None));
    }
}

impl LentText {
    pub fn set(self, text: &str) {
        let _ = CLEANER.try_with(|_| ());
        TEXTS.with_borrow_mut(|texts| texts[self as usize] = Some(c_text(text)));
    }

    pub fn get(self) -> *const c_char {
        TEXTS.with_borrow(|texts| texts[self as usize].as_deref().unwrap_or_default().as_ptr())
    }
}
