package httpapi

import (
	"context"

	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/accounts"
	"github.com/tarnhq/tarn/internal/control/documents"
)

// Only administrators may look, because a mistake can quote a channel's address.
func (s *server) registerFiles() {
	get(s, access.Administer, "getFiles", "/api/v1/files", "What was loaded from files, and their mistakes, with the reach of listTokens", func(ctx context.Context, _ *struct{}) (documents.FilesStatus, error) {
		c, err := s.Control()
		if err != nil {
			return documents.FilesStatus{}, err
		}
		return c.Documents.FilesStatus(ctx, accounts.AdministeredTenant(ctx))
	})
}
