//! Replaces the file names that only the compiler knows, such as `__ck/file_0.h`, in messages.

use crate::compiler::stage::staged_name;
use crate::diagnostic::Diagnostic;
use crate::source::Unit;
use crate::source::computed::HeaderQuestion;

/// Puts the user's names for files and options in the place of the compiler's.
pub(crate) fn restore_user_names(diagnostic: &mut Diagnostic, unit: &Unit) {
    for text in [&mut diagnostic.message].into_iter().chain(&mut diagnostic.details) {
        *text = translate(text, unit);
    }
}

fn translate(text: &str, unit: &Unit) -> String {
    let mut text = text.to_owned();
    if let Some(name) = text.split('`').nth(1)
        && let Some(question) = HeaderQuestion::parse(name)
    {
        text = text.replace(name, question.operand.trim_matches(['"', '<', '>']));
    }
    for (index, file) in unit.files.iter().enumerate() {
        text = text.replace(&format!("./{}", staged_name(index)), &file.name);
        text = text.replace(&staged_name(index), &file.name);
        if file.label != file.name {
            text = text.replace(&format!(" of {}", file.label), &format!(" of {}", file.name));
        }
    }
    // The generated main file holds the `#define`s that come from options.
    for main in
        ["__ck/kernel.cu", "kernel.cu"].into_iter().filter(|it| unit.file_with_label(it).is_none())
    {
        if let Some((before, after)) = text.split_once(&format!(" of {main}"))
            && let Some((before, _)) = before.rsplit_once("at line ")
        {
            text = format!("{before}in an option{after}");
        }
    }
    text.replace("__ck/kernel.cu", "the source")
}
