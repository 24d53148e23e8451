package apiclient

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/printable"
)

// kinds is the API's table of statuses, read backwards. A status that it lacks is errs.Internal,
// and so is damage, which has no status of its own.
var kinds = map[int]errs.Kind{
	http.StatusBadRequest:          errs.BadInput,
	http.StatusUnauthorized:        errs.Unauthenticated,
	http.StatusForbidden:           errs.Forbidden,
	http.StatusNotFound:            errs.NotFound,
	http.StatusConflict:            errs.Conflict,
	http.StatusUnprocessableEntity: errs.TooLarge,
	http.StatusTooManyRequests:     errs.Throttled,
	499:                            errs.Canceled,
	http.StatusServiceUnavailable:  errs.TryAgain,
	http.StatusGatewayTimeout:      errs.TimedOut,
}

// Problem is a reply with an error status. The client returns it inside an error of the kind that the status stands for.
type Problem struct {
	Status int    `json:"status"`
	Detail string `json:"detail"`
}

func (p *Problem) Error() string { return p.Detail }

// asError makes the detail safe to print on a terminal, since it can quote telemetry, and gives the problem its kind.
func (p *Problem) asError() error {
	lines := strings.Split(p.Detail, "\n")
	for i := range lines {
		lines[i] = printable.String(lines[i])
	}
	p.Detail = strings.Join(lines, "\n")
	return kinds[p.Status].Wrap(p)
}

// readProblem also takes the reply of a proxy, which is not in Tarn's form.
func readProblem(reply *http.Response) error {
	text, _ := io.ReadAll(io.LimitReader(reply.Body, 1<<20)) // a partial message is better than none
	problem := &Problem{Status: reply.StatusCode}
	if json.Unmarshal(text, problem) != nil || problem.Detail == "" {
		problem.Detail = fmt.Sprintf("%s answered %s: %s", reply.Request.URL.Host, reply.Status, printable.Excerpt(strings.TrimSpace(string(text)), 200))
	}
	if reply.StatusCode == http.StatusUnauthorized {
		problem.Detail += "; set TARN_TOKEN to a valid token"
	}
	return problem.asError()
}
