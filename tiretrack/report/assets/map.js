// The map: ground covered, flight paths, tires and their density. It asks for no tile until the reader does.

const MAX_ZOOM = 23;
const MAX_LABELS = 120;
const HEAT = { cellPx: 4, radiusCells: 10, leastPeak: 4 };

// The kernels of nearby tires add up, and the sum is coloured from yellow to red at the densest place in view.
function heatPicture(points, size) {
  const { cellPx, radiusCells: reach, leastPeak } = HEAT;
  const [width, height] = [size.x, size.y].map((side) => Math.max(1, Math.round(side / cellPx)));
  const density = new Float32Array(width * height);
  for (const point of points) {
    const [x, y] = [(point.x * width) / size.x - 0.5, (point.y * height) / size.y - 0.5];
    for (let row = Math.max(0, Math.ceil(y - reach)); row < Math.min(height, y + reach); row++) {
      for (let column = Math.max(0, Math.ceil(x - reach)); column < Math.min(width, x + reach); column++) {
        density[row * width + column] += Math.max(0, 1 - ((column - x) ** 2 + (row - y) ** 2) / reach ** 2) ** 2;
      }
    }
  }
  const peak = density.reduce((a, b) => Math.max(a, b), leastPeak);
  const image = new ImageData(width, height);
  density.forEach((sum, cell) => {
    const share = sum / peak;
    if (sum) image.data.set([255 - 35 * share, 215 - 185 * share, 20, Math.min(600 * share, 180)], 4 * cell);
  });
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  canvas.getContext("2d", { willReadFrequently: true }).putImageData(image, 0, 0);
  return canvas.toDataURL();
}

function createMap(onPick) {
  const map = L.map("map", { preferCanvas: true, maxZoom: MAX_ZOOM, zoomSnap: 0.25, keyboard: false, fadeAnimation: false });
  map.options.renderer = L.canvas({ tolerance: 8 });
  map.attributionControl.setPrefix("Leaflet");
  L.control.scale({ imperial: false }).addTo(map);
  const placed = data.tires.filter((tire) => tire.place);
  const style = getComputedStyle(document.documentElement);
  const colour = (name) => style.getPropertyValue(`--${name}`);
  const layers = {
    ground: L.polygon(data.ground, { color: colour("accent"), weight: 1, opacity: 0.4, fillOpacity: 0.08, interactive: false }),
    path: L.polyline(data.paths, { color: colour("accent"), weight: 2, dashArray: "6 5", interactive: false }),
    tires: L.layerGroup(),
    heat: L.imageOverlay(L.Util.emptyImageUrl, [[0, 0], [0, 0]], { pane: "tilePane", zIndex: 2 }),
  };
  const everything = L.latLngBounds([...placed.map((tire) => tire.place), ...data.ground.flat(2), ...data.paths.flat()]);
  const fit = (bounds) => map.invalidateSize({ animate: false }).fitBounds(bounds, { padding: [24, 24], maxZoom: 22, animate: false });
  fit(everything);

  for (const box of document.querySelectorAll("[data-layer]")) {
    const layer = layers[box.dataset.layer];
    box.onchange = () => (box.checked ? layer.addTo(map) : layer.remove());
    box.onchange();
  }
  let background;
  byId("background").onchange = ({ target: { value } }) => {
    background?.remove();
    if (!value) return;
    const address = `https://server.arcgisonline.com/ArcGIS/rest/services/${value}/MapServer/tile/{z}/{y}/{x}`;
    background = L.tileLayer(address, { maxNativeZoom: 18, maxZoom: MAX_ZOOM, attribution: "Esri and its data providers" }).addTo(map);
  };

  // The chosen tire has a ring that shows at any zoom, and a disc as wide as its position's error.
  const ring = L.circleMarker([0, 0], { radius: 10, color: colour("accent"), fill: false, interactive: false });
  const reach = L.circle([0, 0], { radius: 1, color: colour("accent"), weight: 1, fillOpacity: 0.1, interactive: false });
  const chosen = L.layerGroup([reach, ring]);
  const labels = L.layerGroup().addTo(layers.tires);
  const onScreen = (tire) => map.latLngToContainerPoint(tire.place);
  // Tires in a pile share a spot, and each click there picks the next.
  function pickAt(tire) {
    const pile = placed.filter((other) => other.shown && onScreen(other).distanceTo(onScreen(tire)) < 10);
    onPick(pile[(pile.indexOf(pointed) + 1) % pile.length]);
  }
  let pointed;
  for (const tire of placed) {
    tire.marker = L.circleMarker(tire.place, { color: colour("ink"), fillOpacity: 1 }).on("click", () => pickAt(tire));
  }

  // Numbers appear as far as they fit, each with a count of those that it hides.
  function label(tires) {
    labels.clearLayers();
    const spots = [];
    for (const tire of tires.filter((tire) => tire.number && isListed(tire))) {
      const point = onScreen(tire);
      const spot = spots.find((other) => Math.abs(other.point.x - point.x) < 24 && Math.abs(other.point.y - point.y) < 14);
      if (spot) spot.hides++;
      else spots.push({ tire, point, hides: 0 });
    }
    for (const { tire, hides } of spots) {
      const text = hides ? `${tire.number} <small>+${hides}</small>` : String(tire.number);
      L.tooltip({ permanent: true, direction: "right", offset: [4, 0] }).setLatLng(tire.place).setContent(text).addTo(labels);
    }
  }

  function redraw() {
    const bounds = map.getBounds();
    const shown = placed.filter((tire) => tire.shown);
    const inView = shown.filter((tire) => bounds.contains(tire.place));
    const crowded = inView.length > MAX_LABELS;
    const size = crowded ? { radius: 2, weight: 0.4 } : { radius: 6, weight: 1 };
    for (const { marker } of shown) if (marker.getRadius() !== size.radius) marker.setStyle(size);
    label(crowded ? [] : inView);
    layers.heat.setBounds(bounds).setUrl(heatPicture(shown.filter(VIEWS.ToCollect).map(onScreen), map.getSize()));
  }
  map.on("moveend", redraw);
  // The map shares the window with a footer and messages that come and go.
  new ResizeObserver(() => map.invalidateSize({ animate: false })).observe(byId("map"));

  // On paper the map has another size, and shows the tires that are printed.
  let viewOnScreen;
  matchMedia("print").addEventListener("change", ({ matches }) => {
    if (matches) viewOnScreen = map.getBounds();
    if (matches || !pointed?.place) chosen.remove();
    else chosen.addTo(map);
    const shown = placed.filter((tire) => tire.shown).map((tire) => tire.place);
    if (matches) fit(shown.length ? L.latLngBounds(shown).pad(0.1) : everything);
    else map.invalidateSize({ animate: false }).fitBounds(viewOnScreen ?? everything, { animate: false });
  });

  return {
    update(tires) {
      for (const tire of tires.filter((tire) => tire.marker)) {
        const doubtful = tire.candidate && !isKept(tire);
        tire.marker.setStyle({ fillColor: colour(tire.decision.status), fillOpacity: doubtful ? 0.4 : 1 });
        if (tire.shown) layers.tires.addLayer(tire.marker);
        else layers.tires.removeLayer(tire.marker);
      }
      redraw();
    },
    point(tire, closer) {
      pointed = tire;
      if (!tire?.place) return void chosen.remove();
      ring.setLatLng(tire.place);
      reach.setLatLng(tire.place).setRadius(tire.error);
      chosen.addTo(map);
      if (closer) map.setView(tire.place, Math.max(map.getZoom(), 20), { animate: false });
      else if (!map.getBounds().contains(tire.place)) map.panTo(tire.place, { animate: false });
    },
  };
}
