package groupchat

import (
	"slices"
	"time"

	"roost/app/api"
	"roost/app/internal/words"
	"roost/proto/group"
)

// networkTrouble says why nothing can leave this node, if that is so.
func (a *Adapter) networkTrouble() (code, why string) { return a.Links.Trouble() }

// needsReplica reports whether anything can be carried by a replica alone.
func (a *Adapter) needsReplica(now time.Time) bool {
	stock := func(g *group.Group) bool {
		return a.direct == nil || slices.ContainsFunc(g.People(now), func(m group.Member) bool { return m.Stock })
	}
	return len(a.streams.List) > 0 || slices.ContainsFunc(a.groups.List(), stock)
}

// missesReplica reports whether anyone is known to be reached through the replica.
func (a *Adapter) missesReplica(now time.Time) bool {
	far := func(g *group.Group) bool {
		return slices.ContainsFunc(g.People(now), func(m group.Member) bool { return m.Far })
	}
	return a.needsReplica(now) || slices.ContainsFunc(a.groups.List(), far)
}

// neverCame reports whether a voucher that we added has long found no request. One with a wrong letter never does.
func neverCame(now time.Time, p group.Progress) bool {
	return !p.Newcomer && p.Failure == "" && !p.Doubted && p.Step == 0 && now.Sub(p.Added) > 2*faultAfter
}

// Faults says why a group's messages have stopped. With the radio missing, that goes without saying.
func (a *Adapter) Faults(now time.Time, faults []api.Fault) []api.Fault {
	explained := !a.Links.ReticulumOnline() && slices.ContainsFunc(faults, func(f api.Fault) bool { return f.Severe })
	if explained || a.Links.Offline {
		return faults
	}
	// A replica that fails is no fault while all members are heard without it.
	failing := func(f api.Fault) bool { return f.Code == "replica" }
	if slices.ContainsFunc(faults, failing) && !a.missesReplica(now) {
		faults = slices.DeleteFunc(faults, failing)
	}
	code, why := "", ""
	switch {
	case a.needsReplica(now):
		code, why = a.Boxes.Trouble()
	case len(a.groups.List()) > 0 && !a.Settings.Replica:
		code, why = a.networkTrouble()
	}
	// A replica that has failed us has its own fault.
	if code != "" && !slices.ContainsFunc(faults, func(f api.Fault) bool { return f.Code == code }) {
		faults = append(faults, words.Fault(code, false, "%s", why))
	}
	for _, g := range a.groups.List() {
		if code == "" && slices.ContainsFunc(g.Vouchers(), func(p group.Progress) bool { return neverCame(now, p) }) {
			faults = append(faults, words.Fault("voucher", false, "a newcomer's request has not come; "+
				"they must be on and in reach, or else the voucher has a wrong letter"))
		}
		if len(g.Sending(now).Boxes) == 0 {
			continue
		}
		if fault, stopped := a.viewOutbox(now, g).fault(); stopped {
			faults = append(faults, fault)
		}
	}
	return faults
}
