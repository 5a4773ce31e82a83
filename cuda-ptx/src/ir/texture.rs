//! The tables of modifiers that only the texture and surface instructions have.

use super::keywords::keywords;

keywords! {
    /// How many coordinates name a place in a texture or a surface.
    Geometry {
        Line = "1d": "one",
        Plane = "2d": "two",
        Volume = "3d": "three, in a vector of four",
    }
}

keywords! {
    /// How an instruction chooses among the levels of a mipmap.
    Mipmap {
        Base = "base": "the largest level, which is the default",
        Level = "level": "an operand gives the level",
        Gradient = "grad": "two operands give the gradients of the coordinates",
    }
}

keywords! {
    /// The channel that `tld4` takes from each texel.
    Component {
        Red = "r": "the first",
        Green = "g": "the second",
        Blue = "b": "the third",
        Alpha = "a": "the fourth",
    }
}

keywords! {
    /// What `txq` asks about a texture, or `suq` about a surface.
    TextureQuery {
        Width = "width": "the texels in a row",
        Height = "height": "the number of rows",
        Depth = "depth": "the number of planes",
    }
}

keywords! {
    /// How a surface instruction treats the type of the texels.
    SurfaceFormat {
        Unformatted = "b": "it moves bytes as they are, and x counts bytes",
        Formatted = "p": "it converts values to the texel's type, and x counts texels",
    }
}

keywords! {
    /// What a surface instruction does with coordinates outside the surface.
    BoundaryMode {
        Trap = "trap": "ends the launch with an error",
        Clamp = "clamp": "takes the nearest place inside",
        Zero = "zero": "loads zeros, and stores nothing",
    }
}
