//! The macros that declare options.

/// Declares a builder method for each of these optional fields.
#[macro_export]
#[doc(hidden)]
macro_rules! setters {
    ($($(#[$doc:meta])* $field:ident: $kind:ty,)*) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $field(mut self, $field: impl Into<Option<$kind>>) -> Self {
            self.$field = $field.into();
            self
        }
    )*};
}

/// Declares a struct of private, optional fields with a builder method for each.
macro_rules! builder {
    ($(#[$doc:meta])* $type:ident { $($(#[$meta:meta])* $field:ident: $kind:ty,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Default, PartialEq)]
        pub struct $type { $(pub(crate) $field: Option<$kind>,)* }

        impl $type {
            /// Every option at its default.
            pub fn new() -> Self {
                Self::default()
            }

            $crate::setters! { $($(#[$meta])* $field: $kind,)* }
        }
    };
}
pub(super) use builder;
