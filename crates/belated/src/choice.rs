//! Choices made at run time: their names, and enums that forward to the chosen part.

/// Declares an enum whose variants are chosen by name.
macro_rules! named {
    (
        $(#[$meta:meta])*
        pub enum $name:ident as $kind:literal {
            $($(#[$variant_meta:meta])* $variant:ident = $text:literal,)+
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$variant_meta])* #[serde(rename = $text)] $variant,)+
        }

        impl $name {
            /// Every choice.
            pub const ALL: &[Self] = &[$(Self::$variant),+];
            /// The name of every choice.
            pub const NAMES: &[&str] = &[$($text),+];

            /// The name that parses to this choice.
            pub fn name(self) -> &'static str {
                Self::NAMES[self as usize]
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::Error;

            fn from_str(name: &str) -> $crate::Result<Self> {
                let found = Self::ALL.iter().find(|it| it.name().eq_ignore_ascii_case(name));
                found.copied().ok_or_else(|| $crate::Error::UnknownName {
                    kind: $kind,
                    name: name.to_owned(),
                    choices: Self::NAMES,
                })
            }
        }
    };
}
pub(crate) use named;

/// Implements methods of an enum by calling the same methods of its variants' contents.
macro_rules! delegate {
    ($variants:tt) => {};
    ($variants:tt fn $method:ident(&self $(, $arg:ident: $type:ty)*) $(-> $out:ty)?; $($rest:tt)*) => {
        #[inline(always)]
        fn $method(&self $(, $arg: $type)*) $(-> $out)? {
            delegate!(@call self $variants $method ($($arg),*))
        }
        delegate!($variants $($rest)*);
    };
    ($variants:tt fn $method:ident(&mut self $(, $arg:ident: $type:ty)*) $(-> $out:ty)?; $($rest:tt)*) => {
        #[inline(always)]
        fn $method(&mut self $(, $arg: $type)*) $(-> $out)? {
            delegate!(@call self $variants $method ($($arg),*))
        }
        delegate!($variants $($rest)*);
    };
    (@call $this:ident [$($variant:ident),+] $method:ident $args:tt) => {
        match $this {
            $(Self::$variant(part) => part.$method $args,)+
        }
    };
}
pub(crate) use delegate;
