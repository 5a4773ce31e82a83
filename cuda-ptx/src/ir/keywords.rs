//! The macro that turns a table of PTX keywords into an enum.

/// Defines an enum, with conversions from and to text, from lines of the form
/// `Variant = "keyword": "meaning",`. A last line `.. Other` adds a variant for all other words.
macro_rules! keywords {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $text:literal: $meaning:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $(#[doc = concat!("`.", $text, "`: ", $meaning, ".")] $variant,)*
        }

        impl $name {
            pub(crate) fn from_text(text: &str) -> Option<Self> {
                match text {
                    $($text => Some(Self::$variant),)*
                    _ => None,
                }
            }

            /// The keyword, without a leading dot.
            pub fn text(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }
    };
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $text:literal: $meaning:literal,)* .. Other }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name<'a> {
            $(#[doc = concat!("`", $text, "`: ", $meaning, ".")] $variant,)*
            /// A word that is not in the table.
            Other(&'a str),
        }

        impl<'a> $name<'a> {
            pub(crate) fn from_text(text: &'a str) -> Self {
                match text {
                    $($text => Self::$variant,)*
                    _ => Self::Other(text),
                }
            }

            /// The keyword.
            pub fn text(self) -> &'a str {
                match self {
                    $(Self::$variant => $text,)*
                    Self::Other(text) => text,
                }
            }
        }
    };
}

pub(super) use keywords;
