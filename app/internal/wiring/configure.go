package wiring

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"roost/app/api"
	"roost/app/internal/engine"
	"roost/app/internal/rnsconfig"
	"roost/app/internal/settings"
	"roost/app/internal/words"
	"roost/radio/port"
	"roost/store"
)

// Reconfigurer is a part that takes up changed settings as it runs.
type Reconfigurer interface{ Reconfigure(now time.Time) }

// configurer is the part with the operations on the node's settings and directory.
type configurer struct{ node *Node }

func (c configurer) Operations(ops engine.Ops) {
	engine.Reads(ops, api.Settings, c.node.listSettings)
	engine.Writes(ops, api.Configure, c.node.configure)
	engine.Writes(ops, api.ConfirmTrial, c.node.confirmTrial)
	engine.Writes(ops, api.ImportConfig, c.node.importConfig)
	engine.Reads(ops, api.Regions, listRegions)
	engine.Slow(ops, api.Devices, listDevices)
	engine.Slow(ops, api.Backup, c.node.backup)
}

func (n *Node) listSettings(time.Time, api.None) ([]api.Setting, error) {
	return n.settings.List(), nil
}

// configure checks a change and applies it, for good or on trial.
func (n *Node) configure(now time.Time, changes api.Changes) (api.None, error) {
	if err := n.checkProgram(changes.Set); err != nil {
		return api.None{}, err
	}
	if changes.ForS != 0 {
		return api.None{}, n.try(now, changes)
	}
	if next, err := n.settings.With(changes.Set); err == nil && !changes.Confirmed {
		for _, name := range slices.Sorted(maps.Keys(n.settings.Interface)) {
			if _, kept := next.Interface[name]; !kept {
				return api.None{}, words.Remind("this removes the interface %s and its settings", name)
			}
		}
	}
	return api.None{}, n.save(now, changes.Set)
}

// save makes a change for good. A key that is changed stops being overridden by its flag, or by a trial.
func (n *Node) save(now time.Time, changes map[string]string) error {
	saved, err := n.reread()
	if err != nil {
		return words.Refusal(err)
	}
	if saved, err = saved.With(changes); err != nil {
		return words.Misuse("%v", err)
	}
	overrides := without(n.Overrides, changes)
	stillTried := trial{without(n.trial.set, changes), n.trial.until}
	next, err := n.layer(saved, overrides, stillTried)
	if err != nil {
		return err
	}
	if n.Path != "" {
		if err := saved.Save(n.Path); err != nil {
			return err
		}
	}
	if n.Offline && saved.Name == n.Saved.Name {
		next.Name = n.settings.Name // that of the node that last ran
	}
	n.Saved, n.Overrides, n.trial = saved, overrides, stillTried
	return n.apply(now, next, changes)
}

// reread loads the file again, so that saving does not undo an edit made since the start.
func (n *Node) reread() (settings.Settings, error) {
	if n.Path == "" {
		return n.Saved, nil
	}
	saved, err := settings.Load(n.Path)
	if err == nil && n.DB.OldPresets() { // the file could not be written at the start
		saved, _ = saved.Upgrade(n.Path)
	}
	return saved, err
}

// layer returns the settings in force under flags and a trial. They must be sound once the trial is undone, too.
func (n *Node) layer(saved settings.Settings, overrides map[string]string, t trial) (settings.Settings, error) {
	lasting, _ := n.Saved.With(n.Overrides) // checked when they were set
	next, err := saved.With(overrides)
	if err == nil {
		err = next.NewRadioProblem(lasting)
	}
	if err != nil && len(t.set) > 0 {
		return next, words.Misuse("without the change on trial, %v; confirm that first, or try this one with it", err)
	}
	if err == nil {
		next, err = next.With(t.set)
	}
	if err == nil {
		err = next.NewRadioProblem(n.settings)
	}
	if err != nil {
		return next, words.Misuse("%v", err)
	}
	return next, nil
}

// apply puts checked settings in force. asked is what the user gave, which may repeat a value.
func (n *Node) apply(now time.Time, next settings.Settings, asked map[string]string) error {
	renamed := next.Name != n.settings.Name
	touched := n.touchedBy(&next)
	n.logRadioChanges(n.settings.Ports(), next.Ports())
	n.settings = next
	for key := range asked {
		n.Links.DialNow(now, key)
		if radio, isPort := settings.RadioOfPortKey(key); isPort {
			n.Links.SearchAgain(now, radio)
		}
	}
	n.Links.SetPorts(now, n.settings.Ports())
	n.Links.Turn.Changed()
	n.chat.People.Changed()
	if renamed {
		n.adoptName()
	}
	for _, part := range engine.Of[Reconfigurer](partsOf(n.loaded)) {
		part.Reconfigure(now)
	}
	return n.Engine.Replace(now, touched)
}

func (n *Node) logRadioChanges(before, after []settings.Port) {
	describe := func(ports []settings.Port, name string) string {
		i := slices.IndexFunc(ports, func(p settings.Port) bool { return p.Name == name })
		if i < 0 || ports[i].Channel.Region == "" {
			return "off"
		}
		return ports[i].Channel.String() + ", at " + ports[i].Address
	}
	logged := map[string]bool{}
	for _, p := range slices.Concat(before, after) {
		from, to := describe(before, p.Name), describe(after, p.Name)
		if from != to && !logged[p.Name] {
			logged[p.Name] = true
			n.Log.Info("radio settings changed", "interface", p.Name, "from", from, "to", to)
		}
	}
}

// addToSetting adds values to a key that is a list, keeping those of the file and those of a flag.
func (n *Node) addToSetting(now time.Time, key string, values []string) error {
	for _, s := range slices.Concat(n.Saved.List(), n.settings.List()) {
		if s.Key == key {
			values = append(values, strings.Fields(strings.ReplaceAll(s.Value, ",", " "))...)
		}
	}
	slices.Sort(values)
	_, err := n.configure(now, api.Changes{Set: map[string]string{key: strings.Join(slices.Compact(values), ",")}})
	return err
}

func (n *Node) importConfig(now time.Time, file api.FileData) ([]string, error) {
	changes, report, err := rnsconfig.Import(file.Data, n.settings)
	if err != nil {
		return nil, words.Refuse("cannot import %s: %v", file.Name, err)
	}
	if len(changes) > 0 {
		_, err = n.configure(now, api.Changes{Set: changes})
	}
	return report, err
}

func listRegions(time.Time, api.None) ([]api.Region, error) { return settings.Regions(), nil }

func listDevices(time.Time, api.None) (engine.Work[[]api.Device], error) {
	return func() ([]api.Device, error) {
		list := []api.Device{}
		for _, c := range port.Candidates() {
			list = append(list, api.Device{Path: c.Device, Description: api.CleanLine(c.Description)})
		}
		return list, nil
	}, nil
}

func (n *Node) backup(_ time.Time, to api.Path) (engine.Work[api.None], error) {
	if !filepath.IsAbs(to.Path) {
		return nil, words.Misuse("give the backup's whole path, not %q", to.Path)
	}
	read := n.DB.Beside()
	return func() (api.None, error) { return api.None{}, read(func(db *store.DB) { db.Backup(to.Path) }) }, nil
}
