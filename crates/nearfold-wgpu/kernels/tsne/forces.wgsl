// t-SNE's w = 1 / (1 + squared / dof), and q = w^dof.

fn similarities(squared: f32) -> vec2f {
    if params.dof == 1.0 { return vec2(1.0 / (1.0 + squared)); }
    let spread = 1.0 + squared / params.dof;
    return vec2(1.0 / spread, exp2(-params.dof * log2(spread)));
}
