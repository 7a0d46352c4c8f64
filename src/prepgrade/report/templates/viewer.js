(() => {
  const canvas = document.getElementById("model");
  const gl = canvas.getContext("webgl", { preserveDrawingBuffer: true });
  if (!gl) {
    canvas.parentElement.textContent = "The 3D view needs WebGL, which this browser has turned off.";
    return;
  }
  const mesh = JSON.parse(document.getElementById("mesh").textContent);
  const bytes = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0)).buffer;
  const positions = Float32Array.from(new Int16Array(bytes(mesh.positions)), (microns) => microns / 1000);
  const faces = new Uint16Array(bytes(mesh.faces));

  const normals = new Float32Array(positions.length);
  for (let face = 0; face < faces.length; face += 3) {
    const [a, b, c] = [0, 1, 2].map((corner) => 3 * faces[face + corner]);
    const edge = (to, axis) => positions[to + (axis % 3)] - positions[a + (axis % 3)];
    for (let axis = 0; axis < 3; axis++) {
      const part = edge(b, axis + 1) * edge(c, axis + 2) - edge(b, axis + 2) * edge(c, axis + 1);
      for (const vertex of [a, b, c]) normals[vertex + axis] += part;
    }
  }

  const program = gl.createProgram();
  const shaders = {
    [gl.VERTEX_SHADER]: `attribute vec3 position, normal, colour; uniform vec4 view; varying vec3 tint, facing;
      vec3 turned(vec3 p) {
        p.xy = mat2(cos(view.x), sin(view.x), -sin(view.x), cos(view.x)) * p.xy;
        p.yz = mat2(cos(view.y), -sin(view.y), sin(view.y), cos(view.y)) * p.yz;
        return p;
      }
      void main() {
        vec3 p = turned(position);
        gl_Position = vec4(p.x * view.z / view.w, p.y * view.z, -p.z / 30.0, 1.0);
        tint = colour; facing = turned(normal / max(length(normal), 1e-9));
      }`,
    [gl.FRAGMENT_SHADER]: `precision mediump float; varying vec3 tint, facing;
      void main() {
        float light = abs(dot(normalize(facing), vec3(-0.3, 0.4, 0.87)));
        gl_FragColor = vec4(tint * (0.38 + 0.62 * light), 1.0);
      }`,
  };
  for (const [kind, source] of Object.entries(shaders)) {
    const shader = gl.createShader(Number(kind));
    gl.shaderSource(shader, source);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  gl.useProgram(program);
  gl.enable(gl.DEPTH_TEST);

  function upload(name, data, type) {
    const place = gl.getAttribLocation(program, name);
    gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
    gl.bufferData(gl.ARRAY_BUFFER, data, gl.STATIC_DRAW);
    gl.enableVertexAttribArray(place);
    gl.vertexAttribPointer(place, 3, type, type === gl.UNSIGNED_BYTE, 0, 0);
  }
  upload("position", positions, gl.FLOAT);
  upload("normal", normals, gl.FLOAT);
  gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, gl.createBuffer());
  gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, faces, gl.STATIC_DRAW);

  let [spin, tilt, zoom] = [-0.35, 0.5, 0.15];
  function move(right = 0, down = 0, closer = 1) {
    spin += right;
    tilt = Math.min(Math.max(tilt - down, 0), Math.PI);
    zoom = Math.min(Math.max(zoom * closer, 0.08), 0.8);
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = (canvas.width * 5) / 6;
    gl.viewport(0, 0, canvas.width, canvas.height);
    gl.uniform4f(gl.getUniformLocation(program, "view"), spin, tilt, zoom, 6 / 5);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.drawElements(gl.TRIANGLES, faces.length, gl.UNSIGNED_SHORT, 0);
  }

  const buttons = Object.entries(mesh.colourings).map(([name, colours]) => {
    const button = Object.assign(document.createElement("button"), { textContent: name });
    button.onclick = () => {
      for (const other of buttons) other.setAttribute("aria-pressed", other === button);
      upload("colour", bytes(colours), gl.UNSIGNED_BYTE);
      move();
    };
    return button;
  });
  document.getElementById("colourings").append(...buttons);
  buttons[0].click();

  const keys = {
    ArrowLeft: [-0.1], ArrowRight: [0.1], ArrowUp: [0, -0.1], ArrowDown: [0, 0.1], "+": [0, 0, 1.1], "-": [0, 0, 0.9],
  };
  canvas.onkeydown = (event) => {
    if (!keys[event.key]) return;
    event.preventDefault();
    move(...keys[event.key]);
  };
  canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
  canvas.onpointermove = (event) => {
    if (event.buttons) move(event.movementX / 120, event.movementY / 120);
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    move(0, 0, Math.exp(-event.deltaY / 600));
  };
  addEventListener("resize", () => move());
})();
