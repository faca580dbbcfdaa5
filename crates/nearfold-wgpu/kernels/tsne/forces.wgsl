// t-SNE's forces between two points that are `delta` apart, for the fit and the transform.
//
// With w = 1 / (1 + |delta|^2 / dof) and q = w^dof, attraction is p w delta, and repulsion is q w delta / Z.

// w and q.
fn similarities(squared: f32) -> vec2f {
    if params.dof == 1.0 { return vec2(1.0 / (1.0 + squared)); }
    let inverse_w = 1.0 + squared / params.dof;
    return vec2(1.0 / inverse_w, exp2(-params.dof * log2(inverse_w)));
}

// p w delta / dof. The caller multiplies its sum by dof, which saves a division for each edge.
fn attraction_term(delta: Point, p: f32) -> Point { return p / (params.dof + dot(delta, delta)) * delta; }

// q w delta and q, from `mass` points at one position.
fn repulsion_term(delta: vec3f, mass: f32) -> vec4f {
    let wq = similarities(dot(delta, delta));
    return mass * wq.y * vec4(wq.x * delta, 1.0);
}
