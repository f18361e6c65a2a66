//! Enums whose variants have a fixed spelling in files and on the command line.

/// Defines an enum with `ALL`, `name`, `from_name` and `Display`, all of which `strum` derives.
#[macro_export]
macro_rules! named_enum {
    ($(#[$meta:meta])* $vis:vis enum $enum:ident {
        $($(#[$variant_meta:meta])* $variant:ident = $name:tt),* $(,)?
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
        #[strum(const_into_str)]
        $vis enum $enum { $($(#[$variant_meta])* #[strum(serialize = $name)] $variant),* }

        impl $enum {
            pub const ALL: &'static [Self] = <Self as strum::VariantArray>::VARIANTS;

            pub const fn name(self) -> &'static str {
                self.into_str()
            }

            pub fn from_name(name: &str) -> Option<Self> {
                name.parse().ok()
            }
        }
    };
}
