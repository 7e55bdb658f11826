package engine

import (
	"time"

	"roost/app/api"
	"roost/app/internal/rnsconfig"
)

func init() { writes(api.ImportConfig, (*Engine).importConfig) }

func (e *Engine) importConfig(now time.Time, file api.FileData) ([]string, error) {
	changes, report, err := rnsconfig.Import(file.Data, e.settings)
	if err != nil {
		return nil, refuse("cannot import %s: %v", file.Name, err)
	}
	if len(changes) > 0 {
		_, err = e.configure(now, api.Changes{Set: changes})
	}
	return report, err
}
