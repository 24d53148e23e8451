package explore

import (
	"fmt"

	"github.com/tarnhq/tarn/internal/query/executor"
)

const cursorFormat = "%d-%d-%d"

func formatCursor(p executor.LogPosition) string {
	return fmt.Sprintf(cursorFormat, p.Micros, p.Nanos, p.IngestID)
}

func parseCursor(text string) (p executor.LogPosition, err error) {
	_, err = fmt.Sscanf(text, cursorFormat, &p.Micros, &p.Nanos, &p.IngestID)
	if err != nil || formatCursor(p) != text || p.Micros < 0 || timeOf(p.Micros, 0).Year() > lastYear {
		return p, badParam("cursor", "%q is not a cursor; use one from a reply as it is", text)
	}
	return p, nil
}
