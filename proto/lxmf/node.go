package lxmf

import (
	"errors"
	"time"

	"roost/internal/pace"
	"roost/proto/airtime"
	"roost/proto/reticulum"
)

const (
	// Nothing tells that mail is waiting, so the node is asked this often.
	fetchOnWire  = 10 * time.Minute
	fetchOnRadio = 12 * time.Hour
	// A radio that has been off for this long asks when it comes on.
	fetchAfterRestart = time.Hour
	// replaceAfter is how many failures in a row lose a node that we chose its place.
	replaceAfter = 3
)

// node is our dealings with one propagation node. Each Link to it serves either
// to upload or to fetch: fetching names us, and an upload should not.
type node struct {
	Address reticulum.Address
	Served  bool      // it has answered us, so a nearer stranger does not displace it
	Fetched time.Time // by the wall clock

	timer  pace.Timer
	link   reticulum.LinkID
	linkUp bool
	upload *upload
	fetch  *fetch

	failures  int
	notBefore time.Time
	pathless  bool
	spurned   bool      // the last try was an upload, and failed
	polled    time.Time // in this run
	asked     bool      // the user wants a fetch
	problem   string
	taken     int // messages, by the last fetch
	left      int
}

// NodeStatus is how things stand with the propagation node.
type NodeStatus struct {
	Address  reticulum.Address // zero if there is none
	Fetching bool              // because the user asked
	Fetched  time.Time         // by the wall clock
	Taken    int               // messages that the last fetch brought
	Left     int               // and that it left there, as too large or as too much from strangers
	Problem  string            // why the last attempt failed
}

// Node tells how things stand with the propagation node.
func (r *Router) Node() NodeStatus {
	n := &r.node
	return NodeStatus{
		Address: n.Address, Fetching: n.asked, Fetched: n.Fetched, Taken: n.taken, Left: n.left, Problem: n.problem,
	}
}

// Fetch asks the propagation node for our mail now.
func (r *Router) Fetch(now time.Time) error {
	r.now = now
	n := &r.node
	switch {
	case r.settings.NoNode:
		return errors.New("lxmf.node is off")
	case n.Address == reticulum.Address{}:
		return errors.New("no propagation node has been heard; set lxmf.node to the address of one")
	case len(r.interfaces) == 0:
		return errors.New("no Reticulum interface is up")
	}
	n.asked, n.problem, n.failures, n.notBefore, n.pathless = true, "", 0, now, false
	r.wakeNode()
	return nil
}

func (r *Router) loadNode() {
	r.config.Store.Records(nodeRecord, func(_, value []byte) { decode(value, &r.node) })
}

func (r *Router) saveNode() { r.config.Store.PutRecord(nodeRecord, onlyKey, encode(&r.node)) }

func (r *Router) configureNode() {
	if r.settings.NoNode || r.settings.Node != (reticulum.Address{}) {
		r.useNode(r.settings.Node)
	} else if r.node.Address == (reticulum.Address{}) {
		r.findNode()
	}
	r.wakeNode()
}

func (r *Router) useNode(address reticulum.Address) {
	if address != r.node.Address {
		r.endSession()
		r.timers.Stop(&r.node.timer)
		r.node = node{Address: address}
		r.saveNode()
		r.wakeNode()
	}
}

func (r *Router) choosesNode() bool {
	return !r.settings.NoNode && r.settings.Node == reticulum.Address{}
}

func isUsableNode(path reticulum.Path) bool {
	if path.Name != PropagationName {
		return false
	}
	profile := ParseNodeProfile(path.AppData)
	return profile.Active && profile.StampCost <= MaxStampCost
}

// nearer prefers any node on a wire to one that costs airtime.
func (r *Router) nearer(a, b reticulum.Path) bool {
	if r.isRadio(a.Interface) != r.isRadio(b.Interface) {
		return r.isRadio(b.Interface)
	}
	return a.Hops < b.Hops
}

// findNode takes the nearest other node that has a path, if there is one.
func (r *Router) findNode() {
	var best *reticulum.Path
	for _, path := range r.net.Paths() {
		if path.Address != r.node.Address && isUsableNode(path) && (best == nil || r.nearer(path, *best)) {
			best = &path
		}
	}
	if best != nil {
		r.useNode(best.Address)
	}
}

func (r *Router) nodeAnnounced(path reticulum.Path) {
	n := &r.node
	if path.Address == n.Address {
		if n.pathless {
			n.pathless, n.notBefore = false, r.now
			r.wakeNode()
		}
		return
	}
	if !r.choosesNode() || !isUsableNode(path) {
		return
	}
	current, known := r.net.Path(n.Address)
	idle := n.upload == nil && n.fetch == nil
	if n.failures >= replaceAfter || !n.Served && idle && (!known || r.nearer(path, current)) {
		r.useNode(path.Address)
	}
}

// nodeWayOut looks for the node again when an interface comes up, unless that would cost airtime.
func (r *Router) nodeWayOut() {
	if !r.hasRadio() {
		r.node.notBefore = r.now
	}
	r.wakeNode()
}

func (r *Router) wakeNode() { r.timers.Set(&r.node.timer, r.now, r.advanceNode) }

// advanceNode starts an upload or a fetch, if one is due and none is under way.
func (r *Router) advanceNode() {
	n := &r.node
	if n.Address == (reticulum.Address{}) || len(r.interfaces) == 0 {
		return
	}
	if n.upload != nil || n.fetch != nil {
		return
	}
	if r.now.Before(n.notBefore) {
		r.timers.Set(&n.timer, n.notBefore, r.advanceNode)
		return
	}
	path, known := r.net.Path(n.Address)
	next := r.nextUpload(path)
	fetchAt := r.nextFetch(r.isRadio(path.Interface) || !known && r.hasRadio())
	n.spurned = n.spurned && next != nil
	if n.spurned && !fetchAt.IsZero() && !fetchAt.After(r.now) {
		next = nil // or else a letter that the node never takes would keep our own mail there
	}
	if next == nil {
		r.endSession()
	}
	switch {
	case next == nil && fetchAt.IsZero():
	case next == nil && fetchAt.After(r.now):
		r.timers.Set(&n.timer, fetchAt, r.advanceNode)
	case !known:
		r.findPathToNode()
	case !isUsableNode(path):
		r.nodeFailed("it is no active propagation node, or asks for too much work")
	case next != nil:
		r.startUpload(next, ParseNodeProfile(path.AppData).StampCost)
	default:
		n.fetch = &fetch{onRadio: r.isRadio(path.Interface), class: airtime.Upkeep}
		if n.asked {
			n.fetch.class = airtime.Message
		}
		r.linkToNode(reticulum.Options{Class: n.fetch.class})
	}
}

// findPathToNode asks for it, and counts a failure if the last asking brought nothing.
func (r *Router) findPathToNode() {
	n := &r.node
	if n.pathless {
		n.pathless = false
		r.nodeFailed("no path to it is known")
		return
	}
	r.net.RequestPath(r.now, n.Address)
	n.pathless, n.notBefore = true, r.now.Add(keyWaitOnWire)
	if r.hasRadio() {
		n.notBefore = r.now.Add(keyWaitOnRadio)
	}
	r.wakeNode()
}

// nextFetch is zero while nobody can have written to us, since fetching tells the node our address.
func (r *Router) nextFetch(onRadio bool) time.Time {
	n := &r.node
	switch {
	case n.asked:
		return r.now
	case !r.self.Known && r.choosesNode():
		return time.Time{}
	case !onRadio && n.polled.IsZero():
		return r.now
	case !onRadio:
		return n.polled.Add(fetchOnWire)
	case n.polled.IsZero():
		since := r.config.Wall().Sub(n.Fetched)
		if since < 0 || since > fetchAfterRestart {
			return r.now
		}
		n.polled = r.now.Add(-since)
	}
	return n.polled.Add(fetchOnRadio)
}

func (r *Router) linkToNode(options reticulum.Options) {
	link, err := r.net.OpenLink(r.now, r.node.Address, options)
	r.node.link = link
	if err != nil {
		r.nodeFailed(err.Error())
	}
}

func (r *Router) endSession() {
	n := &r.node
	if n.upload != nil {
		r.net.CancelDelivery(n.upload.try)
		r.timers.Stop(&n.upload.timer)
	}
	if n.link != (reticulum.LinkID{}) {
		r.endLink(n.link)
	}
	n.link, n.linkUp, n.upload, n.fetch = reticulum.LinkID{}, false, nil, nil
}

func (r *Router) nodeFailed(problem string) {
	n := &r.node
	n.spurned = n.upload != nil
	r.endSession()
	n.failures++
	n.problem, n.asked = problem, false
	first, limit := 15*time.Second, time.Hour
	if path, known := r.net.Path(n.Address); r.isRadio(path.Interface) || !known && r.hasRadio() {
		first, limit = 2*time.Minute, fetchOnRadio
	}
	n.notBefore = r.now.Add(r.jitter(pace.Backoff(n.failures, first, limit)))
	if n.failures%replaceAfter == 0 {
		r.net.DropPath(n.Address)
	}
	r.wakeNode()
	if n.failures >= replaceAfter && r.choosesNode() {
		r.findNode()
	}
}

func (r *Router) nodeServed() {
	n := &r.node
	n.failures, n.problem, n.spurned = 0, "", false
	if !n.Served {
		n.Served = true
		r.saveNode()
	}
	r.wakeNode()
}

// handleForNode takes the events of the Link to the node.
func (r *Router) handleForNode(event reticulum.Event) {
	n := &r.node
	if n.link == (reticulum.LinkID{}) {
		return
	}
	switch e := event.(type) {
	case reticulum.LinkUp:
		if e.Link == n.link {
			r.nodeLinkUp()
		}
	case reticulum.LinkDown:
		if e.Link == n.link {
			r.nodeLinkDown(e.Reason)
		}
	case reticulum.Responded:
		if e.Link == n.link && n.fetch != nil {
			r.fetchAnswered(e.Data)
		}
	case reticulum.RequestFailed:
		if e.Link == n.link {
			r.nodeFailed(e.Reason)
		}
	case reticulum.Proven:
		if n.upload != nil && e.Delivery == n.upload.try {
			r.uploadProven()
		}
	case reticulum.Unproven:
		if n.upload != nil && e.Delivery == n.upload.try {
			r.uploadUnproven(e)
		}
	}
}

func (r *Router) nodeLinkUp() {
	r.node.linkUp = true
	if r.node.fetch != nil {
		r.listMail()
	} else {
		r.sendUpload()
	}
}

func (r *Router) nodeLinkDown(reason string) {
	if r.node.upload != nil || r.node.fetch != nil {
		r.nodeFailed(reason)
	} else {
		r.endSession()
	}
}
