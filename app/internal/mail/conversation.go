package mail

import (
	"fmt"
	"strings"
	"time"

	"roost/app/api"
	"roost/app/internal/chat"
	"roost/app/internal/names"
	"roost/app/internal/words"
	"roost/proto/lxmf"
	"roost/proto/reticulum"
	"roost/store"
)

const (
	// kind is what the conversations are stored under. They are shown as direct mail, beside SPORE's.
	kind = "lxmf"

	unverifiedTarget = "@" + chat.Unverified
)

// A conversation is stored under the address, and shown under the name.
func targetOf(address reticulum.Address) string { return "@" + address.String() }

// addressOf is zero for the conversation of unverified mail.
func addressOf(target string) reticulum.Address {
	address, _ := reticulum.ParseAddress(strings.TrimPrefix(target, "@"))
	return address
}

// Kinds is the one word that its conversations are stored under.
func (a *Adapter) Kinds() []string { return []string{kind} }

// Resolve reads a target as typed.
func (a *Adapter) Resolve(typed string) (chat.Target, error) {
	if !strings.HasPrefix(names.Tidy(typed), "@") {
		return chat.Target{}, chat.ErrOtherKind
	}
	if names.Fold(typed) == unverifiedTarget {
		return chat.Target{Kind: kind, Name: unverifiedTarget}, nil
	}
	address, found := a.find(typed)
	if !found {
		return chat.Target{}, chat.ErrOtherKind
	}
	return chat.Target{Kind: kind, Name: targetOf(address)}, nil
}

func (a *Adapter) shown(target string) string {
	if target == unverifiedTarget {
		return target
	}
	return "@" + a.nameOf(addressOf(target))
}

// Describe fills in the title and the hint.
func (a *Adapter) Describe(_ time.Time, c *api.Conversation) {
	switch p := a.person(addressOf(c.Target)); {
	case c.Target == unverifiedTarget:
		c.Detail = "LXMF, by anybody"
		c.Hint = "nothing shows who wrote these; each moves to its sender when their key is heard"
	case p.blocked:
		c.Detail, c.Hint = "blocked", "their messages are refused; unblock them to read new ones"
	case p.verified:
		c.Detail, c.Hint = "LXMF, verified", a.trouble()
	default:
		c.Detail, c.Hint = "LXMF, not verified", a.trouble()
	}
	c.Kind, c.Target = "direct", a.shown(c.Target)
}

// trouble says why nothing can leave, if that is so.
func (a *Adapter) trouble() string {
	code, why := a.Links.Trouble()
	if code == "no-network" {
		return "no radio or connection is set up; add one, or write on paper"
	}
	return why
}

// Annotate adds the senders' names and the live state.
func (a *Adapter) Annotate(now time.Time, target string, rows []store.Message, out []api.Message) {
	shown := a.shown(target)
	var waits map[uint64]time.Duration
	for i, row := range rows {
		m := &out[i]
		m.Target = shown
		switch {
		case row.Mine:
			m.From = a.Name()
		case row.Author != nil:
			m.From = shown[1:]
		case row.State == api.Received && row.Ref != nil:
			m.From, m.Unverified = chat.Unverified, true
			m.Note = words.Phrases("claims the address "+reticulum.Address(row.Ref).String(), m.Note)
		}
		if m.Event != nil && m.State == api.Notice {
			m.Text = m.From + " is " + where(m.Event.Values)
		} else if m.Event != nil {
			m.Note = words.Phrases(where(m.Event.Values), m.Note)
		}
		switch row.State {
		case api.Queued:
			if waits == nil {
				waits = a.radioWaits(now)
			}
			a.annotateQueued(now, m, waits)
		case api.Stored:
			m.Note = "at a propagation node, which does not tell when it is collected"
		case api.Read:
			m.ReadBy = []string{shown[1:]}
		}
		if row.State == api.Sent || row.State == api.Stored {
			_, tried := a.router.Progress(row.ID)
			m.Final = !tried
		}
		if row.Mine && row.ID == a.firstLetter && row.ID != 0 {
			m.FirstLetter, m.Note = true, words.Phrases(m.Note, api.CleanLine(a.firstLetterNote))
			a.firstLetter = 0
		}
	}
}

func where(position map[string]string) string {
	text := "at " + position["latitude"] + ", " + position["longitude"]
	if accuracy := position["accuracy_m"]; accuracy != "0" {
		text += " (within " + accuracy + " m)"
	}
	return text
}

// radioWaits is how long until the next packet with each tag leaves a radio.
func (a *Adapter) radioWaits(now time.Time) map[uint64]time.Duration {
	waits := map[uint64]time.Duration{}
	for _, i := range a.Links.All() {
		if i.Radio == nil {
			continue
		}
		for _, w := range i.Radio.Queue.Waiting(now) {
			if _, earlier := waits[w.Tag]; !earlier && !w.Doomed {
				waits[w.Tag] = w.Departs.Sub(now)
			}
		}
	}
	return waits
}

func (a *Adapter) annotateQueued(now time.Time, m *api.Message, waits map[uint64]time.Duration) {
	progress, _ := a.router.Progress(m.ID)
	if progress.State == lxmf.Sent {
		m.State = api.Sent
	}
	if wait := waits[lxmf.PacketTag(m.ID)]; wait > chat.NoticeableWait {
		m.State, m.Leaves = api.Waiting, a.Turn.WallTime(now, now.Add(wait))
	}
	switch progress.Wait {
	case lxmf.ForInterface:
		m.Note = a.trouble()
	case lxmf.ForPath:
		m.Note = words.Phrases("no path to them yet; it goes when they are heard", a.Links.Silence())
	case lxmf.ForStamp:
		m.Note = "working out the stamp that they ask for"
	case lxmf.ForRetry:
		m.Note = "no answer; it goes again when they are heard, or in " + words.About(progress.NextTry.Sub(now))
	case lxmf.ForProof:
		if progress.Done > 0 && progress.Done < progress.Total {
			m.Note = fmt.Sprintf("%d %% has left", 100*progress.Done/progress.Total)
		}
	}
}

// Retry tries a message now.
func (a *Adapter) Retry(now time.Time, _ string, m store.Message) error {
	if !m.Mine || !a.router.Retry(now, m.ID) {
		return words.Refuse("message %d is %s, so there is nothing to try again", m.ID, m.State)
	}
	return nil
}

// Cancel stops trying a message.
func (a *Adapter) Cancel(now time.Time, _ string, m store.Message) error {
	const stopped = "no longer repeated; copies that have left cannot be called back"
	progress, _ := a.router.Progress(m.ID)
	switch {
	case m.State == api.Failed:
		a.DB.SetMessageState(m.ID, api.Cancelled, "")
	case !a.router.Cancel(now, m.ID):
		return words.Refuse("message %d is %s, and cannot be called back", m.ID, m.State)
	case progress.State == lxmf.Queued:
		a.DB.SetMessageState(m.ID, api.Cancelled, "")
	case progress.State == lxmf.Sent:
		a.DB.SetMessageState(m.ID, api.Sent, stopped)
	}
	return nil
}

// File returns the contents of a message's file.
func (a *Adapter) File(m store.Message) ([]byte, error) {
	data, _ := a.DB.Attachment(m.ID)
	return data, nil
}

// Cleared notes that strangers may have room again.
func (a *Adapter) Cleared(string) { a.strangers = nil }

// Forget is Cleared for one message. Its letter goes with it, and the router finds that out.
func (a *Adapter) Forget(string, store.Message) { a.strangers = nil }
