package engine

import (
	"maps"
	"path/filepath"
	"reflect"
	"strings"
	"time"

	"roost/app/api"
	"roost/app/internal/settings"
	"roost/radio"
	"roost/radio/port"
	"roost/store"
)

func (e *Engine) listSettings(time.Time, api.None) ([]api.Setting, error) {
	return e.settings.List(), nil
}

// configure checks a change, saves it and applies it. A key that is changed
// stops being overridden by its flag.
func (e *Engine) configure(now time.Time, changes api.Changes) (api.None, error) {
	overrides := maps.Clone(e.Overrides)
	for key := range changes.Set {
		delete(overrides, strings.ToLower(strings.TrimSpace(key)))
	}
	saved, err := e.Saved, error(nil)
	if e.Path != "" { // saving must not undo an edit made to the file since the start
		if saved, err = settings.Load(e.Path); err != nil {
			return api.None{}, refuse("%v", err)
		}
	}
	saved, err = saved.With(changes.Set)
	var next settings.Settings
	if err == nil {
		next, err = saved.With(overrides)
	}
	if err == nil {
		err = next.NewRadioProblem(e.settings)
	}
	if err != nil {
		return api.None{}, misuse("%v", err)
	}
	if e.Path != "" {
		if err := saved.Save(e.Path); err != nil {
			return api.None{}, err
		}
	}
	renamed := next.Name != e.settings.Name && (!e.Offline || saved.Name != e.Saved.Name)
	reload := !reflect.DeepEqual(protocolSettings(e.settings), protocolSettings(next))
	e.Saved, e.Overrides, e.settings = saved, overrides, next
	e.openPorts(now)
	if e.spore.renamed(e.name()); renamed {
		e.adoptName()
	}
	if reload {
		return api.None{}, e.reload(now)
	}
	return api.None{}, nil
}

// protocolSettings is the settings that the protocols are built from.
func protocolSettings(s settings.Settings) []any {
	return []any{s.Replica, s.Transport, s.Pigeonhole, s.Spore}
}

// reload builds the protocols anew from the database. Links and paths are lost.
func (e *Engine) reload(now time.Time) error {
	if err := e.commit(now); err != nil {
		return err
	}
	if err := e.load(now); err != nil {
		return err
	}
	for _, r := range e.radios {
		r.reset(now, true)
	}
	e.attachAll(now)
	return nil
}

func (e *Engine) listRegions(time.Time, api.None) (list []api.Region, _ error) {
	for _, r := range radio.Regions() {
		list = append(list, api.Region{Name: r.Name, Description: r.Description})
	}
	return list, nil
}

func (e *Engine) listDevices(time.Time, api.None) (*Pending, error) {
	list := []api.Device{}
	return &Pending{
		Work: func() {
			for _, c := range port.Candidates() {
				list = append(list, api.Device{Path: c.Device, Description: api.CleanLine(c.Description)})
			}
		},
		then: func(time.Time) (any, error) { return list, nil },
	}, nil
}

// beside is an operation that reads the database slowly, on a connection of its own.
func (e *Engine) beside(read func(*store.DB), then func(now time.Time) (any, error)) *Pending {
	run := e.DB.Beside()
	var err error
	return &Pending{Work: func() { err = run(read) }, then: func(now time.Time) (any, error) {
		if err != nil {
			return nil, err
		}
		return then(now)
	}}
}

func (e *Engine) backup(_ time.Time, to api.Path) (*Pending, error) {
	if !filepath.IsAbs(to.Path) {
		return nil, misuse("give the backup's whole path, not %q", to.Path)
	}
	return e.beside(func(db *store.DB) { db.Backup(to.Path) }, func(time.Time) (any, error) { return api.None{}, nil }), nil
}
