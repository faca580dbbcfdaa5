//! Declares each option once: its name, type, default, check and help.
//!
//! From one `options!` declaration come the builder, the plan that the report shows, and the [`Options`](super::Options) trait,
//! through which the command makes its flags and the bindings pass their arguments. Most entries look like this:
//!
//! ```text
//! /// The help, for both rustdoc and `--help`.
//! theta: f32 = 0.5, check: within(0.0, 1.0);
//! ```
//!
//! An entry is `name: Type`, followed by any of these, in this order:
//!
//! | Part | Meaning |
//! | --- | --- |
//! | `= 0.5` | The default. The plan gets a field with the value or the default. |
//! | `=> Option<Type>` | There is no default. The plan gets a field with the value, if there is one. |
//! | `, serde(..)` | How that field is written in the report. |
//! | `, default: 15` | The default, as the constant `default::name`. `resolve` decides what the plan gets. |
//! | `, default_text: "..."` | The default in words, where it depends on the input or on other options. |
//! | `, check: positive` | A function from `checks.rs`. What involves the input or another option is left to `resolve`. |
//! | `, value_name: "K"` | What `--help` calls the value, if not `N`, `X` or `KIND`. |
//! | `, several: other` | By name, the option also takes a list, which goes to `other`. |
//!
//! `name as "key"` gives front ends another name.

/// The seed of a run that names none.
pub const DEFAULT_SEED: u64 = 0;

/// The first of its arguments, which lets an optional part of an entry override a fallback.
macro_rules! first {
    ($first:expr $(, $rest:expr)*) => {
        $first
    };
}
pub(super) use first;

/// One declaration a file. `..search` nests the search options, `builder_only` holds what cannot be set by name, and
/// the plan lists its fields beyond those that the entries give it.
macro_rules! options {
    (
        $(#[$doc:meta])*
        $options:ident $(<$lifetime:lifetime>)? {
            $(
                $(#[doc = $help:literal])+
                $field:ident $(as $key:literal)?: $type:ty
                $(= $plain:expr $(, serde $plain_serde:tt)?)?
                $(=> Option<$optional:ty> $(, serde $optional_serde:tt)?)?
                $(, default: $default:expr)?
                $(, default_text: $default_text:literal)?
                $(, check: $check:expr)?
                $(, value_name: $value_name:literal)?
                $(, several: $several:ident)?;
            )*
            $(..$search:ident: $search_options:ty => $search_plan:ty;)?
        }
        $(builder_only { $(#[$input_doc:meta])* $input:ident: $input_type:ty; })?
        $(#[$plan_attribute:meta])*
        plan $plan:ident { $($(#[$derived_attribute:meta])* $derived:ident: $derived_type:ty,)* }
    ) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Default, PartialEq)]
        pub struct $options $(<$lifetime>)? {
            $(pub(crate) $field: Option<$type>,)*
            $(pub(crate) $search: Option<$search_options>,)?
            $(pub(crate) $input: Option<$input_type>,)?
        }

        #[doc(hidden)]
        #[derive(Debug, Clone, PartialEq, serde::Serialize)]
        $(#[$plan_attribute])*
        pub struct $plan {
            $(
                $(#[doc = stringify!($plain)] $(#[serde $plain_serde])? pub $field: $type,)?
                $($(#[serde $optional_serde])? pub $field: Option<$optional>,)?
            )*
            $($(#[$derived_attribute])* pub $derived: $derived_type,)*
            $(#[serde(flatten)] pub $search: $search_plan,)?
        }

        #[allow(non_upper_case_globals, unused_imports)]
        pub(super) mod default {
            use super::*;
            $($(pub const $field: $type = $default;)?)*
        }

        impl $(<$lifetime>)? $options $(<$lifetime>)? {
            /// Every option at its default.
            pub fn new() -> Self {
                Self::default()
            }

            $(
                $(#[doc = $help])+
                $(#[doc = concat!(" Default: `", stringify!($plain), "`.")])?
                $(#[doc = concat!(" Default: `", stringify!($default), "`.")])?
                $(#[doc = concat!(" Default: ", $default_text, ".")])?
                #[must_use]
                pub fn $field(self, $field: impl Into<Option<$type>>) -> Self {
                    Self { $field: $field.into(), ..self }
                }
            )*

            $(
                $(#[$input_doc])*
                #[must_use]
                pub fn $input(self, $input: impl Into<Option<$input_type>>) -> Self {
                    Self { $input: $input.into(), ..self }
                }
            )?

            $(
                /// How rows are preprocessed and compared.
                #[must_use]
                pub fn $search(self, $search: impl Into<Option<$search_options>>) -> Self {
                    Self { $search: $search.into(), ..self }
                }

                /// The search options that were set, or their defaults.
                pub fn search_options(&self) -> $search_options {
                    self.$search.clone().unwrap_or_default()
                }
            )?

            /// The plan's fields that come straight from an entry. `resolve` fills in the others.
            pub(super) fn declared_plan(&self) -> $plan {
                $plan {
                    $(
                        $($field: self.$field.clone().unwrap_or($plain),)?
                        $($field: Option::<$optional>::clone(&self.$field),)?
                    )*
                    $($derived: Default::default(),)*
                    $($search: Default::default(),)?
                }
            }
        }

        const _: () = {
            use $crate::error::Result;
            use $crate::options::by_name::{OptionInfo, Options};
            use $crate::options::declare::first;
            use $crate::options::value::{OptionType, OptionValue};

            impl $(<$lifetime>)? Options for $options $(<$lifetime>)? {
                fn table() -> Vec<OptionInfo> {
                    let own = vec![$(OptionInfo {
                        name: first!($($key,)? stringify!($field)),
                        help: concat!($($help),+).trim(),
                        value_name: first!($(Some($value_name),)? None),
                        kind: <$type>::KIND,
                        is_list: first!($(first!(true, $several),)? <$type>::IS_LIST),
                        default: first!(
                            $(Some($default_text.into()),)?
                            $(Some($plain.to_string()),)?
                            $(Some($default.to_string()),)?
                            None
                        ),
                    }),*];
                    [own $(, <$search_options>::table())?].concat()
                }

                fn set(&mut self, name: &str, value: OptionValue) -> Result<()> {
                    $(
                        let key = first!($($key,)? stringify!($field));
                        if name == key {
                            match &value {
                                $(OptionValue::List(values) => match &values[..] {
                                    [single] => self.$field = Some(OptionType::from_value(key, single)?),
                                    _ => self.$several = Some(OptionType::from_value(key, &value)?),
                                },)?
                                _ => self.$field = Some(OptionType::from_value(key, &value)?),
                            }
                            return Ok(());
                        }
                    )*
                    first!(
                        $(self.$search.get_or_insert_default().set(name, value),)?
                        Err($crate::options::by_name::unknown_option(name))
                    )
                }

                fn check(&self) -> Result<()> {
                    $(self.$search.iter().try_for_each(Options::check)?;)?
                    $($(self.$field.iter().try_for_each(|value| $check(stringify!($field), value))?;)?)*
                    Ok(())
                }
            }
        };
    };
}
pub(super) use options;
