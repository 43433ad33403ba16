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

function draw(plot, key, {least, lines}) {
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
  plot.x_range.setv(ends(curves.x.flat(), 0))
  const rowsFrom = (share) => lines.flatMap(([, , , steps, ...rows]) =>
    rows.flatMap((row) => restored(row.slice(share * steps.length))))
  const whole = ends(rowsFrom(0), 0.05), later = ends(rowsFrom(0.2), 0.05)
  // A signal such as UDE starts thousands of times higher than it goes on.
  const startsWild = whole.end - whole.start > 30 * (later.end - later.start)
  plot.y_range.setv(startsWild ? later : whole)
  plot.renderers[0].data_source.data = bands
  plot.renderers[1].data_source.data = curves
  label(key, lines.length > 1 ? lines : [])
}

function ends(values, margin) {
  const known = values.filter(isFinite)
  if (!known.length) return {start: 0, end: 1}
  const start = Math.min(...known), end = Math.max(...known)
  const room = end > start ? margin * (end - start) : Math.abs(end) / 10 || 1
  return {start: start - room, end: end + room}
}

function label(key, lines) {
  const solid = lines.filter(([, , isDashed]) => !isDashed)
  const entries = solid.length < lines.length ? [...solid, ["dashed: fork", ""]] : solid
  const names = entries.map(([name]) => name.slice(Math.max(0, name.lastIndexOf("["))))
  if (key.textContent === names.join("")) return
  key.replaceChildren(...entries.map(([, color], index) => {
    const entry = document.createElement("span")
    entry.textContent = names[index]
    entry.style.color = color
    return entry
  }))
}
