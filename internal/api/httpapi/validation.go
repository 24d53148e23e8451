package httpapi

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
)

// rewordValidation is a huma.Transformer for the replies that Huma makes itself, before a handler runs. Huma answers
// a bad parameter with 422 and "validation failed". Tarn answers with 400, and names the parameter in the detail.
func rewordValidation(ctx huma.Context, _ string, body any) (any, error) {
	refusal, isHumas := body.(*huma.ErrorModel)
	if !isHumas {
		return body, nil
	}
	if refusal.Status == http.StatusUnprocessableEntity {
		refusal.Status = http.StatusBadRequest
		refusal.Title = http.StatusText(refusal.Status)
		ctx.(*statusOverride).status = refusal.Status
	}
	var details []string
	for _, detail := range refusal.Errors {
		if detail != nil && detail.Location != "" {
			details = append(details, detail.Location+": "+detail.Message)
			detail.Value = nil // it can be the whole body
		}
	}
	if len(details) > 0 {
		refusal.Detail = strings.Join(details, "; ")
	}
	return refusal, nil
}

// allowStatusOverride is the middleware that rewordValidation needs. A transformer can change only the
// body: Huma sends the status that it had chosen right after the transformers have run.
func allowStatusOverride(ctx huma.Context, next func(huma.Context)) {
	next(&statusOverride{humaContext: ctx})
}

// humaContext can be embedded, which huma.Context cannot, since it has a method of the same name.
type humaContext = huma.Context

// statusOverride is a request whose reply has another status than Huma's, unless that is zero.
type statusOverride struct {
	humaContext
	status int
}

func (c *statusOverride) SetStatus(status int) { c.humaContext.SetStatus(cmp.Or(c.status, status)) }

// Unwrap lets humago.Unwrap find the request.
func (c *statusOverride) Unwrap() huma.Context { return c.humaContext }
