package groupchat

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"roost/app/api"
	"roost/app/internal/chat"
	"roost/app/internal/names"
	"roost/app/internal/words"
	"roost/proto/group"
	"roost/store"
)

// Kinds is the word that groups are stored under.
func (a *Adapter) Kinds() []string { return []string{"group"} }

// Resolve reads a target as typed.
func (a *Adapter) Resolve(typed string) (chat.Target, error) {
	if strings.IndexAny(names.Tidy(typed), "#@") == 0 {
		return chat.Target{}, chat.ErrOtherKind
	}
	g, err := a.group(typed)
	if err != nil {
		return chat.Target{}, err
	}
	return chat.Target{Kind: "group", Name: g.Name}, nil
}

// must returns the group of a target that is stored or has been resolved.
func (a *Adapter) must(target string) *group.Group {
	g, _ := a.group(target)
	return g
}

// Describe fills in the title and the hint.
func (a *Adapter) Describe(now time.Time, c *api.Conversation) {
	g := a.describeGroup(now, a.must(c.Target), nil)
	c.Detail, c.Hint = words.Plural(g.Members, "member", "members"), g.Hint
	if g.State != "member" {
		c.Detail = g.State
	}
}

// Annotate adds the senders' names, the live state and the words of notices.
func (a *Adapter) Annotate(now time.Time, target string, rows []store.Message, out []api.Message) {
	g := a.must(target)
	everyone := g.Everyone()
	named := map[string]string{}
	for i, name := range memberNames(everyone) {
		named[hex.EncodeToString(everyone[i].Key[:])] = name
	}
	view := sync.OnceValue(func() *outbox { return a.viewOutbox(now, g) })
	for i, row := range rows {
		m := &out[i]
		m.From = named[m.Key]
		if m.Mine {
			m.From = everyone[0].Name
		}
		switch state := group.State(row.State); state {
		case group.Queued, group.Sealed, group.Sent:
			view().annotate(m, state)
		case group.Notice:
			m.From = ""
			if row.Notice != nil {
				m.Text = wordNotice(row, named, hex.EncodeToString(everyone[0].Key[:]))
			}
		case group.Gap:
			m.Text = "something they wrote here has not come; it takes this place if it does"
		case group.Fetching:
			annotateFetch(m, g.Fetch(row.ID))
		case api.Read:
			for _, key := range a.DB.Readers(row.ID) {
				if name, ok := named[hex.EncodeToString(key)]; ok {
					m.ReadBy = append(m.ReadBy, name)
				}
			}
		}
	}
}

func annotateFetch(m *api.Message, f group.Fetch) {
	m.State, m.File = api.Arriving, &api.File{Name: api.LongMessage, Size: int64(f.Size), Done: f.Done, Parts: f.Total}
	if f.Offered {
		m.State = api.Offered
		m.Note = fmt.Sprintf("`retry` fetches its %d boxes, which cost the sender airtime; `cancel` skips it", f.Total)
	}
}

func memberNames(members []group.Member) []string {
	people := make([]names.Person, len(members))
	for i, m := range members {
		people[i] = names.Person{Key: hex.EncodeToString(m.Key[:]), Name: m.Name, Petname: m.Petname}
		if m.Me {
			people[i].Petname = m.Name
		}
	}
	return names.Distinct(people)
}

func sizeOf(o api.Outgoing) int {
	if o.File != nil {
		return len(o.File.Data) + len(o.File.Name)
	}
	return len(o.Text)
}

// Estimate is what Send would cost.
func (a *Adapter) Estimate(now time.Time, o api.Outgoing) api.Quote {
	view := a.viewOutbox(now, a.must(o.Target))
	q := api.Quote{Bytes: sizeOf(o), Fits: group.TextPerBox, Problem: cmp.Or(view.hold(), view.obstacle())}
	airtime, wait, err := view.quote(q.Bytes, o.File != nil)
	if err != nil {
		q.Problem = err.Error()
	}
	q.AirtimeS, q.WaitS = words.Seconds(airtime), words.Seconds(wait)
	return q
}

// Send stores a message.
func (a *Adapter) Send(now time.Time, o api.Outgoing) (int64, error) {
	g := a.must(o.Target)
	switch {
	case len(o.Text) > group.MaxFile || o.File != nil && len(o.File.Data) > group.MaxFile:
		return 0, words.Refuse("a message or file holds 16 MiB at most")
	case g.Expelled:
		return 0, words.Refuse("you have been removed from %s, so nobody would read it", g.Name)
	}
	if err := a.checkCost(now, g, o); err != nil {
		return 0, err
	}
	var parent *group.Identity
	if m, ok := a.DB.Message(o.ReplyTo); ok {
		parent = store.LineOf(m).Identity
	}
	if o.File == nil {
		return g.Send(o.Text, nil, parent), nil
	}
	id := g.Send("", &group.File{Name: o.File.Name, Data: o.File.Data}, parent)
	if o.Text != "" {
		g.Send(o.Text, nil, nil) // the wire has no captions
	}
	return id, nil
}

// checkCost refuses what could never leave, and asks about what is dear.
func (a *Adapter) checkCost(now time.Time, g *group.Group, o api.Outgoing) error {
	if a.radioFor(g.Sending(now)) == nil {
		return nil
	}
	airtime, wait, err := a.viewOutbox(now, g).quote(sizeOf(o), o.File != nil)
	switch {
	case err != nil:
		return words.Refuse("not sent: %v", err)
	case !o.Confirmed && airtime > chat.LargeAirtime && group.Boxes(sizeOf(o), o.File != nil) > chat.LargeSend:
		return words.Confirm("this takes %s of airtime; it would be out in about %s, and leaves less of the hour for chat",
			words.About(airtime), words.About(wait))
	}
	return nil
}

// React sends our reaction to a message.
func (a *Adapter) React(_ time.Time, target string, to store.Message, text string) error {
	g, line := a.must(target), store.LineOf(to)
	switch {
	case line.Identity == nil:
		return words.Refuse("that message is from before reactions, and cannot take one")
	case len(text) > group.MaxReaction:
		return words.Refuse("a reaction in a group holds %d bytes at most", group.MaxReaction)
	case g.Expelled:
		return words.Refuse("you have been removed from %s", g.Name)
	}
	if err := g.React(*line.Identity, text); err != nil {
		return words.Refuse("%v", err)
	}
	return nil
}

// Retry tries a message now, or fetches its file.
func (a *Adapter) Retry(now time.Time, target string, m store.Message) error {
	a.must(target).Retry(now, store.LineOf(m))
	return nil
}

// Cancel withdraws a message, or stops fetching it.
func (a *Adapter) Cancel(now time.Time, target string, m store.Message) error {
	if err := a.must(target).Cancel(now, store.LineOf(m)); err != nil {
		return words.Refuse("%v", err)
	}
	return nil
}

// File returns the contents of a message's file.
func (a *Adapter) File(m store.Message) ([]byte, error) {
	data, _ := a.DB.Attachment(m.ID)
	return data, nil
}

// Cleared forgets what else is held of a history that was deleted.
func (a *Adapter) Cleared(target string) { a.must(target).DiscardBoxes() }

// Forget deletes what else is held of a message.
func (a *Adapter) Forget(target string, m store.Message) { a.must(target).Forget(store.LineOf(m)) }

func (a *Adapter) mentionsUs(id int64, text string) bool {
	i := slices.IndexFunc(a.groups.List(), func(g *group.Group) bool { return g.ID == id })
	return i >= 0 && names.Mentions(text, a.groups.List()[i].OwnName())
}
