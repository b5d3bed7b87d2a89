// The map: ground covered, flight paths, tires and their density. It asks for no tile until the reader does.

const MAX_ZOOM = 23;
const MAX_LABELS = 120;
const HEAT_RADIUS = 36;

function heatLayer(places) {
  // The kernels of nearby tires add up, and the sum is coloured from yellow to red.
  const Heat = L.GridLayer.extend({
    createTile({ x, y, z }) {
      const canvas = Object.assign(document.createElement("canvas"), { width: 256, height: 256 });
      const context = canvas.getContext("2d", { willReadFrequently: true });
      context.globalCompositeOperation = "lighter";
      let empty = true;
      for (const place of places()) {
        const centre = this._map.project(place, z).subtract([x * 256, y * 256]);
        if (Math.max(Math.abs(centre.x - 128), Math.abs(centre.y - 128)) > 128 + HEAT_RADIUS) continue;
        const kernel = context.createRadialGradient(centre.x, centre.y, 0, centre.x, centre.y, HEAT_RADIUS);
        for (const step of [0, 0.25, 0.5, 0.75, 1]) kernel.addColorStop(step, `rgba(0,0,0,${0.2 * (1 - step ** 2) ** 2})`);
        context.fillStyle = kernel;
        context.fillRect(centre.x - HEAT_RADIUS, centre.y - HEAT_RADIUS, 2 * HEAT_RADIUS, 2 * HEAT_RADIUS);
        empty = false;
      }
      if (empty) return canvas;
      const image = context.getImageData(0, 0, 256, 256);
      const pixels = image.data;
      for (let at = 0; at < pixels.length; at += 4) {
        const density = pixels[at + 3];
        pixels[at] = 255 - density / 8;
        pixels[at + 1] = 215 - density * 0.75;
        pixels[at + 3] = Math.min(density * 3, 175);
      }
      context.putImageData(image, 0, 0);
      return canvas;
    },
  });
  return new Heat({ maxZoom: MAX_ZOOM, zIndex: 2 });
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
    heat: heatLayer(() => placed.filter((tire) => tire.shown && isListed(tire) && tire.decision.status !== "collected").map((tire) => tire.place)),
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

  const reach = L.circle([0, 0], { radius: 1, color: colour("accent"), weight: 2, fillOpacity: 0.1, interactive: false });
  const labels = L.layerGroup().addTo(map);
  for (const tire of placed) {
    tire.marker = L.circleMarker(tire.place, { radius: 6, color: "#fff", weight: 1.5, fillOpacity: 1 }).on("click", () => onPick(tire));
  }

  // Numbers appear as far as they fit without covering each other.
  function label() {
    labels.clearLayers();
    const bounds = map.getBounds();
    const inView = placed.filter((tire) => tire.shown && tire.number && bounds.contains(tire.place));
    const taken = [];
    for (const tire of inView.length <= MAX_LABELS ? inView : []) {
      const point = map.latLngToContainerPoint(tire.place);
      if (taken.some((other) => Math.abs(other.x - point.x) < 24 && Math.abs(other.y - point.y) < 14)) continue;
      taken.push(point);
      L.tooltip({ permanent: true, direction: "right", offset: [3, 0] }).setLatLng(tire.place).setContent(String(tire.number)).addTo(labels);
    }
  }
  map.on("moveend", label);

  // On paper the map has another size, and shows the tires that are printed.
  let viewOnScreen;
  matchMedia("print").addEventListener("change", ({ matches }) => {
    if (matches) viewOnScreen = map.getBounds();
    const shown = placed.filter((tire) => tire.shown).map((tire) => tire.place);
    if (matches) fit(shown.length ? L.latLngBounds(shown).pad(0.1) : everything);
    else map.invalidateSize({ animate: false }).fitBounds(viewOnScreen ?? everything, { animate: false });
  });

  return {
    update(tires) {
      for (const tire of tires.filter((tire) => tire.marker)) {
        const doubtful = tire.candidate && !isKept(tire);
        tire.marker.setStyle({ fillColor: colour(tire.decision.status), fillOpacity: doubtful ? 0.4 : 1 });
        if (tire.shown) tire.marker.addTo(map);
        else tire.marker.remove();
      }
      layers.heat.redraw();
      label();
    },
    point(tire, closer) {
      if (!tire?.place) return void reach.remove();
      reach.setLatLng(tire.place).setRadius(tire.error).addTo(map);
      if (closer) map.setView(tire.place, Math.max(map.getZoom(), 20), { animate: false });
      else if (!map.getBounds().contains(tire.place)) map.panTo(tire.place, { animate: false });
    },
  };
}
