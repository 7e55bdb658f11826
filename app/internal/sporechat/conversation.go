package sporechat

import (
	"cmp"
	"time"

	"roost/app/api"
	"roost/app/internal/chat"
	"roost/app/internal/words"
	"roost/proto/spore"
	"roost/store"
)

const noteClear = "not encrypted"

// Describe fills in the title and the hint.
func (s *Adapter) Describe(_ time.Time, c *api.Conversation) {
	d := addressed(c.Target)
	if isDirect(c.Target) {
		c.Target = s.shown(c.Target)
		c.Detail, c.Hint = s.describePeer(d.Peer)
	} else {
		c.Detail, c.Hint = s.describeTopic(d.Topic)
	}
	c.Hint = cmp.Or(c.Hint, s.trouble())
	if s.Settings.Spore.Onion {
		c.Detail += ", through mixes"
	}
}

func (s *Adapter) describePeer(address spore.Address) (detail, hint string) {
	p, _ := s.node.Peer(address)
	detail = "sealed"
	switch {
	case address == spore.Address{}:
		return "unsigned mail, and strangers'", "to answer a signed message, write to its sender's own name"
	case s.ignored[address]:
		return "blocked", "their messages are discarded, with no receipt; unblock them to read new ones"
	case s.mustBeClear(address):
		detail = "ham mode, not encrypted"
	case !s.node.CanSeal(address) && s.trouble() == "":
		hint = "mail waits for their key, which comes with their announce, their invite or a bag of theirs"
	}
	if p.Confirmed {
		return detail + ", verified", hint
	}
	return detail + ", not verified", hint
}

func (s *Adapter) describeTopic(name string) (detail, hint string) {
	t := s.topic(name)
	detail = "open"
	switch {
	case name == "":
		detail = "everyone in reach"
	case t.KeyID != "":
		detail = "key " + t.KeyID
	}
	switch {
	case !t.Following:
		hint = "you do not follow this topic, so others' posts are not shown"
	case t.Unread > 0:
		hint = words.Plural(t.Unread, "post is", "posts are") + " under a key that you lack; ask a member for an invite"
	}
	return detail, hint
}

// Annotate adds the senders' names and the live state.
func (s *Adapter) Annotate(now time.Time, target string, rows []store.Message, out []api.Message) {
	var waits map[int64]time.Duration
	shown := s.shown(target)
	for i, row := range rows {
		m := &out[i]
		var author spore.Address
		copy(author[:], row.Author)
		m.Target = shown
		switch {
		case m.Mine:
			m.From = s.Name()
		case m.State != api.Notice:
			m.From = cmp.Or(s.Chat.People.PersonsName(author.String()), s.nameOf(author))
			m.Unverified = len(row.Author) == 0
		case row.Notice != nil:
			m.Text = s.wordNotice(author, *row.Notice)
		}
		if m.File != nil {
			s.annotateFile(row, m)
		}
		switch m.State {
		case api.Queued:
			if waits == nil {
				waits = s.waits(now)
			}
			if wait, ok := waits[m.ID]; wait > chat.NoticeableWait {
				m.State, m.Leaves = api.Waiting, s.Turn.WallTime(now, now.Add(wait))
			} else if !ok {
				m.Note = cmp.Or(s.trouble(), m.Note)
			}
		case api.Sent, api.Stored:
			m.Final = isDirect(target) && !s.Repeats(m.ID)
		case api.Read:
			m.ReadBy = []string{shown[1:]}
		}
		if m.Mine && m.ID == s.firstLetter.id && now.Before(s.firstLetter.until) {
			m.FirstLetter, m.Note = true, words.Phrases(m.Note, s.firstLetter.note)
		}
		if m.Mine && store.ParseSporeRef(row.Ref).Clear {
			m.Note = words.Phrases(m.Note, noteClear)
		}
	}
}
