package engine

import (
	"path/filepath"
	"slices"
	"time"

	"roost/app/api"
	"roost/app/internal/doctor"
	"roost/app/internal/settings"
	"roost/store"
)

func init() { slow(api.Doctor, (*Engine).doctor) }

// doctor reports every current fault, what is well, and what only a slow look at the machine can tell.
func (e *Engine) doctor(now time.Time, _ api.None) (*Pending, error) {
	faults := e.faults(now)
	ports, untried := e.checkPorts(now)
	node := slices.Concat(ports, e.checkRest(faults))
	var machine []api.Check
	path, read := e.Path, e.DB.Beside()
	return &Pending{
		Work: func() {
			if path != "" {
				machine = []api.Check{doctor.Permissions(filepath.Dir(path)), doctor.Disk(filepath.Dir(path))}
			}
			machine = slices.Concat(machine, []api.Check{checkDatabase(read)}, doctor.Ports(untried))
		},
		then: func(time.Time) (any, error) { return slices.Concat(machine, node), nil },
	}, nil
}

func checkDatabase(read func(func(*store.DB)) error) api.Check {
	var size int64
	if err := read(func(db *store.DB) { db.Check(); size = db.Size() }); err != nil {
		return doctor.Fail("database", "%v", err)
	}
	return doctor.Pass("database", "sound, %.1f MB", float64(size)/1e6)
}

// checkPorts also returns the ports that a stopped node can tell nothing about.
func (e *Engine) checkPorts(now time.Time) (checks []api.Check, untried []settings.Port) {
	if len(e.interfaces) == 0 {
		checks = append(checks, doctor.Pass("network", "no radio or connection is set up, so this node reaches nobody"))
	}
	for _, i := range e.interfaces {
		switch about := i.describe(now); {
		case i.parent != nil:
		case i.problem != "":
			checks = append(checks, doctor.Fail(i.name, "%s", i.problem))
		case e.Offline:
			untried = append(untried, i.spec)
		case !i.online:
			checks = append(checks, doctor.Fail(i.name, "it is still opening; try again in a few seconds"))
		case i.radio != nil:
			checks = append(checks, doctor.Pass(i.name, "verified at %g MHz, SF%d; %.1f of %.0f s used this hour. %s",
				float64(about.Frequency)/1e6, about.SF, about.AirtimeHourS, about.BudgetHourS, i.spec.Channel.Note))
		default:
			checks = append(checks, doctor.Pass(i.name, "%s is up", about.Kind))
		}
	}
	return checks, untried
}

// checkRest gives the faults that are not a port's, and else says how the clock and the replica are.
func (e *Engine) checkRest(faults []api.Fault) (checks []api.Check) {
	for _, f := range faults {
		if f.Code != "interface" {
			checks = append(checks, doctor.Fail(f.Code, "%s", f.Message))
		}
	}
	isFault := func(code string) bool {
		return slices.ContainsFunc(faults, func(f api.Fault) bool { return f.Code == code })
	}
	if !isFault("clock") {
		checks = append(checks, doctor.Pass("clock", "it says %s", e.Host.Wall().Format("2006-01-02 15:04 MST")))
	}
	status, _ := e.client.Status()
	switch code, why := e.replicaTrouble(); {
	case e.replica != nil:
		checks = append(checks, doctor.Pass("replica", "hosted here as %s", e.replica.Address()))
	case code == "":
		checks = append(checks, doctor.Pass("replica", "using %s", status.Address))
	case !isFault(code): // nothing needs one yet, or a port's fault explains it
		checks = append(checks, doctor.Pass("replica", "not checked: %s", why))
	}
	return checks
}
