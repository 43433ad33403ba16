// Puts the latest frame on the page. Text goes in only as textContent, so names stay text.
export default ({post, plots, pause}) => {
  if (!post.data.frame.length) return
  const frame = JSON.parse(post.data.frame[0]), due = performance.now() + pause
  write(find("#steps"), frame.steps.toLocaleString("en"))
  for (const id of ["status", "faults", "chosen"]) write(find(`#${id}`), frame[id])
  for (const cell of document.querySelectorAll("[data-field]")) {
    write(cell, frame.values[cell.dataset.field] ?? "")
  }
  document.querySelectorAll("#worlds figure").forEach((figure, index) => {
    const world = frame.worlds[index]
    figure.hidden = !world
    if (world) {
      figure.querySelector("img").src = world.image
      write(figure.querySelector("span"), world.range)
    }
  })
  document.body.classList.toggle("forked", Boolean(frame.chosen))
  frame.plots.forEach((each, index) => draw(plots[index], find(`#key-${index}`), each))
  // The server waits for this, so a slow or hidden tab is sent no more than it can draw.
  const acknowledge = () => { post.tags = [Math.max(post.tags[0], frame.number)] }
  requestAnimationFrame(() => setTimeout(acknowledge, due - performance.now()))
}

const find = (selector) => document.querySelector(selector)

function write(element, text) {
  if (element.textContent !== text) element.textContent = text
}

function draw(plot, key, {least, lines, limits, note}) {
  const restored = (row) => row.map((value) => value === null ? NaN : least + value)
  const curves = {x: [], y: [], colour: [], dash: []}, bands = {x: [], y: [], colour: []}
  for (const [, colour, isDashed, steps, ...rows] of lines) {
    const [mean, low, high] = rows.map(restored)
    const known = (row) => row.filter((_, at) => !isNaN(low[at] + high[at]))
    curves.x.push(steps), curves.y.push(mean)
    curves.colour.push(colour), curves.dash.push(isDashed ? "dashed" : "solid")
    bands.x.push([...known(steps), ...known(steps).reverse()])
    bands.y.push([...known(low), ...known(high).reverse()]), bands.colour.push(colour)
  }
  plot.x_range.setv(ends(curves.x.flat()))
  plot.y_range.setv({start: limits[0], end: limits[1]})
  plot.renderers[0].data_source.data = bands
  plot.renderers[1].data_source.data = curves
  label(key, lines.length > 1 ? lines : [], note)
}

function ends(steps) {
  if (!steps.length) return {start: 0, end: 1}
  const start = Math.min(...steps), end = Math.max(...steps)
  return end > start ? {start, end} : {start: start - 1, end: end + 1}
}

function label(key, lines, note) {
  const solid = lines.filter(([, , isDashed]) => !isDashed)
  const entries = solid.length < lines.length ? [...solid, ["dashed: fork", ""]] : solid
  if (note) entries.push([note, "#5b6676"])
  const names = entries.map(([name]) => name.slice(Math.max(0, name.lastIndexOf("["))))
  if (key.textContent === names.join("")) return
  key.replaceChildren(...entries.map(([, color], index) => {
    const entry = document.createElement("span")
    entry.textContent = names[index]
    entry.style.color = color
    return entry
  }))
}
