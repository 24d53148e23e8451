package dashboard

import (
	"cmp"
	"fmt"
	"image"
	"slices"

	"github.com/tarnhq/tarn/internal/control/documents"
)

const gridColumns = 12

func panelPath(index int) string { return fmt.Sprintf("panels[%d]", index) }

func (t PanelType) defaultSize() (width, height int) {
	switch t {
	case Value:
		return 3, 3
	case Text:
		return gridColumns, 3
	case Logs, Traces:
		return gridColumns, 8
	default:
		return 6, 6
	}
}

func (p PanelPlace) at(x, y int) image.Rectangle { return image.Rect(x, y, x+p.Width, y+p.Height) }

// arrange refuses panels that overlap, and gives a place to those that have none.
func arrange(panels []Panel) error {
	taken := make([]image.Rectangle, len(panels))
	for i := range panels {
		grid := &panels[i].Grid
		path := panelPath(i) + ".grid"
		width, height := panels[i].Type.defaultSize()
		grid.Width = cmp.Or(grid.Width, width)
		grid.Height = cmp.Or(grid.Height, height)
		if (grid.X == nil) != (grid.Y == nil) {
			return documents.At(path, "give both x and y, or neither")
		}
		if grid.X == nil {
			continue
		}
		place := grid.at(*grid.X, *grid.Y)
		if place.Max.X > gridColumns {
			return documents.At(path, "x and width add up to %d, and the grid has %d columns", place.Max.X, gridColumns)
		}
		if other := slices.IndexFunc(taken, place.Overlaps); other >= 0 {
			return documents.At(path, "it overlaps %s (%q); move it, or leave out x and y", panelPath(other), panels[other].Title)
		}
		taken[i] = place
	}
	// A panel never goes above the one before it, so the page reads as the list does.
	row := 0
	for i := range panels {
		grid := &panels[i].Grid
		for cell := row * gridColumns; grid.X == nil; cell++ {
			place := grid.at(cell%gridColumns, cell/gridColumns)
			if place.Max.X <= gridColumns && !slices.ContainsFunc(taken, place.Overlaps) {
				grid.X = &place.Min.X
				grid.Y = &place.Min.Y
				taken[i] = place
			}
		}
		row = *grid.Y
	}
	return nil
}
