package engine

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"roost/app/api"
	"roost/app/internal/settings"
	"roost/radio/port"
)

// earliestDate is before this program was written, so a clock behind it is wrong.
var earliestDate = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// name is what others see us as.
func (e *Engine) name() string {
	return e.nameOr(e.settings.Name)
}

// adoptName spreads a name that may have changed.
func (e *Engine) adoptName() {
	if name := e.settings.Name; name != "" {
		e.DB.SetLastName(name)
		e.groups.Rename(name)
	}
}

// nameOr makes up a name if none is set. It is not from the identity's hash, which would tie it to our replica.
func (p *protocols) nameOr(name string) string {
	if name != "" {
		return name
	}
	hash := sha256.Sum256(append(p.identity.Bytes(), "name"...))
	return fmt.Sprintf("roost-%x", hash[:2])
}

func (e *Engine) status(now time.Time, _ api.None) (api.Status, error) {
	s := api.Status{
		Name: e.name(), SporeAddress: e.spore.address(), Interfaces: []api.Interface{}, Faults: e.faults(now),
		Time: e.Host.Wall(), Banner: e.Banner, Counters: e.counters(),
		FirstRun: reflect.DeepEqual(e.settings.List(), settings.Settings{}.List()) && len(e.groups.List()) == 0,
	}
	if r, ok := e.client.Status(); ok {
		s.Replica = &api.Replica{Address: r.Address.String(), Hops: r.Hops, Mode: r.Mode, Delivery: r.Delivery, Connected: r.Connected}
	}
	if e.replica != nil {
		s.ServesReplica = new(e.replica.Address().String())
	}
	for _, i := range e.interfaces {
		s.Interfaces = append(s.Interfaces, i.describe(now))
	}
	return s, nil
}

func (i *iface) describe(now time.Time) api.Interface {
	out := api.Interface{Name: i.name, Kind: i.spec.Kind, Online: i.online, Problem: i.problem}
	if i.parent != nil {
		out.Kind = strings.TrimSuffix(out.Kind, "server") + "peer"
	}
	if r := i.radio; r != nil {
		out.AirtimeHourS, out.BudgetHourS = seconds(r.ledger.Used(now, r.channel.Band)), seconds(r.queue.Budget())
		out.Queued, out.Frequency, out.SF, out.Signal = r.queue.Len(), r.channel.Frequency, r.channel.SF, signalOf(r.signal)
	}
	return out
}

func (e *Engine) counters() map[string]uint64 {
	totals := map[string]uint64{"received": e.traffic.in, "sent": e.traffic.out, "dropped: no airtime": e.traffic.shed, "relayed": 0}
	unsent := e.traffic.unsent
	for _, i := range e.interfaces {
		unsent += port.Dropped(i.port)
	}
	if unsent > 0 {
		totals["dropped: interface busy or down"] = unsent
	}
	net := e.net.Counters()
	for _, n := range net.Relayed {
		totals["relayed"] += n
	}
	for reason, n := range net.Dropped {
		totals["dropped: "+reason] += n
	}
	e.spore.count(totals)
	return totals
}

// faults is the one list of what is wrong. A cause hides its symptoms: with
// the radio missing, nothing is said about the replica.
func (e *Engine) faults(now time.Time) []api.Fault {
	severe, mild := []api.Fault{}, []api.Fault{}
	add := func(code string, isSevere bool, format string, args ...any) {
		fault := api.Fault{Code: code, Severe: isSevere, Message: api.CleanLine(fmt.Sprintf(format, args...))}
		if isSevere {
			severe = append(severe, fault)
		} else {
			mild = append(mild, fault)
		}
	}
	if e.diskFault != nil {
		add("disk", true, "nothing can be stored or sent: %v", e.diskFault)
	}
	for _, i := range e.interfaces {
		if i.problem != "" {
			add("interface", i.spec.Kind == "rnode" || !e.online(), "%s: %s", i.name, i.problem)
		}
		if r := i.radio; r != nil && r.neverFits != nil && now.Sub(r.refusedAt) < time.Hour {
			add("airtime", true, "%s: %v", i.name, r.neverFits)
		}
		if wait := i.replicaWait(now); wait > time.Minute {
			add("replica-airtime", false, "%s: the replica has spent its share of the hour; deliveries resume in %s", i.name, about(wait))
		}
	}
	needed := len(e.groups.List())+len(e.streams.List) > 0
	if code, why := e.replicaTrouble(); needed && code != "" && (e.online() || len(severe) == 0) && !e.Offline {
		add(code, false, "%s", why)
	}
	if wall := e.Host.Wall(); wall.Before(earliestDate) {
		add("clock", false, "the clock says %s; set it. Messages and airtime limits are safe, but times are wrong", wall.Format(time.DateOnly))
	} else if e.spore.doubtsClock(now) {
		add("clock", false, "the clock says %s, and no SPORE neighbour agrees; check it", wall.Format("2006-01-02 15:04 MST"))
	}
	return append(severe, mild...)
}

// online reports whether any interface can carry Reticulum now.
func (e *Engine) online() bool {
	return slices.ContainsFunc(e.interfaces, func(i *iface) bool { return i.online && i.carriesReticulum() && !i.isListener() })
}

// replicaTrouble says why boxes cannot reach a replica, if they cannot.
func (e *Engine) replicaTrouble() (code, why string) {
	status, found := e.client.Status()
	switch {
	case found && status.Problem == "":
		return "", ""
	case e.Offline:
		return "stopped", "no node is running; start roost"
	case !slices.ContainsFunc(e.interfaces, (*iface).carriesReticulum):
		return "no-network", "no radio or connection is set up; add one, or host a replica here"
	case !e.online():
		return "offline", "no radio or connection is up"
	case !found:
		return "no-replica", "no replica heard yet; one node in reach must host one"
	}
	return "replica", status.Problem + "; trying again"
}
