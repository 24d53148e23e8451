package httpapi

import (
	"context"

	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/ingest/senders"
)

func (s *server) registerSenders() {
	get(s, access.View, "listSenders", "/api/v1/senders", "Who has sent to this node, what became of it, and where the node listens",
		func(ctx context.Context, _ *struct{}) (senders.SenderList, error) {
			caller := access.From(ctx)
			return s.Senders.List(caller.Tenant, caller.May(access.ViewAll)), nil
		})
}
