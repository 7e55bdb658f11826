package main

import (
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"roost/app/api"
)

const (
	pageSize = 1000
	// maxWatched is how many messages a follower asks after at each change.
	maxWatched = 200
)

func (c *cli) logCommand() *cobra.Command {
	var all, follow, notices, details, markRead bool
	var last uint
	var after idFlag
	cmd := command("log [TARGET]", `Print a conversation, oldest first, or with --all every one as a single feed.

Your own messages show their state: queued, waiting (for airtime), sent,
stored (another node holds it), read (a reader signed for it), failed or
cancelled. With --all --follow a message is printed again when its state
changes. A script resumes with --after, giving the cursor of the last received
message that it has dealt with, or its id.`, `roost log ridge
roost log '#weather' --last 10 --follow
roost log --all --follow --after 42 --json`, nil)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		given := cmd.Flags().Changed
		switch {
		case len(args) == 0 && !all:
			return usage("TARGET is missing, as in: roost log ridge (a '#topic' needs quotes, or the shell drops it)")
		case len(args) > 0 && all:
			return usage("give a TARGET or --all, not both")
		case given("last") && given("after"):
			return usage("give --last or --after, not both")
		case markRead && (all || follow):
			return usage("--mark-read is for one TARGET, without --follow")
		}
		r := &logReader{feed: api.FeedQuery{Target: optional(args, 0), After: int64(after), Limit: pageSize}}
		if given("last") {
			r.feed.Last = new(int(last))
		}
		if all && follow {
			r.shown = map[int64]string{}
		}
		if !all && !given("after") {
			r.history = &api.HistoryQuery{Target: args[0], Forward: true, Limit: pageSize}
		}
		empty := true
		err := pages(c, follow, r.next, func(m api.Message) error {
			empty = false
			if c.json && m.State == api.Notice && !notices {
				return nil
			}
			return c.print(m, messageText(m, when(all, m.Target), details))
		})
		if err == nil && empty && !all && !follow && !given("after") && !given("last") {
			hint("There is no message in %s. roost inbox lists your conversations.", api.CleanLine(args[0]))
		}
		if err != nil || !markRead {
			return err
		}
		return do(c, api.Mark, api.Marks{Target: args[0], LastRead: &r.feed.After})
	}
	cmd.Flags().BoolVar(&all, "all", false, "print every conversation, in the order in which messages arrived")
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing messages as they arrive")
	cmd.Flags().UintVarP(&last, "last", "n", 0, "the number `N` of lines from the end to start at")
	cmd.Flags().Var(&after, "after", "the `ID` of a message: print only what arrived after it")
	cmd.Flags().BoolVar(&details, "details", false, "show each message's id, when it came, and its hops and signal")
	cmd.Flags().BoolVar(&markRead, "mark-read", false, "count the conversation as read")
	cmd.Flags().BoolVar(&notices, "notices", false, "with --json, include roost's own lines, such as who joined")
	return c.takesTarget(cmd)
}

// logReader pages through a conversation as it is shown, if asked to, and then through what arrives.
type logReader struct {
	history *api.HistoryQuery // nil once that is done
	begun   bool
	feed    api.FeedQuery
	// shown is the last state printed of messages that may change at any moment. It is nil if changes are not wanted.
	shown map[int64]string
}

func (r *logReader) next(conn api.Conn) ([]api.Message, error) {
	if r.history != nil {
		if page, err := r.nextOfHistory(conn); err != nil || len(page) > 0 {
			return page, err
		}
		r.history = nil
	}
	for {
		feed, err := api.ReadFeed.Call(conn, r.feed)
		if err != nil {
			return nil, err
		}
		r.feed.After, r.feed.Last = feed.Cursor, nil
		page := feed.Messages
		if r.shown != nil {
			r.feed.Revision = &feed.Revision
			page = r.changes(slices.Concat(feed.Changed, page))
		}
		if len(page) > 0 || !feed.More {
			return page, nil
		}
	}
}

// nextOfHistory leaves what arrives meanwhile to the feed, wherever it is shown.
func (r *logReader) nextOfHistory(conn api.Conn) ([]api.Message, error) {
	if !r.begun {
		end, err := api.ReadFeed.Call(conn, api.FeedQuery{Target: r.feed.Target, Last: new(0)})
		if err == nil && r.feed.Last != nil {
			r.history.After, err = idBeforeLast(conn, r.feed.Target, *r.feed.Last)
		}
		if err != nil {
			return nil, err
		}
		r.begun, r.feed.After, r.feed.Last = true, end.Cursor, nil
	}
	for {
		page, err := api.History.Call(conn, *r.history)
		if len(page) == 0 {
			return nil, err
		}
		r.history.After = page[len(page)-1].ID
		page = slices.DeleteFunc(page, func(m api.Message) bool { return m.Cursor > r.feed.After })
		if len(page) > 0 {
			return page, nil
		}
	}
}

// changes drops the messages whose state has been printed, and notes which to watch.
func (r *logReader) changes(page []api.Message) []api.Message {
	page = slices.DeleteFunc(page, func(m api.Message) bool {
		printed := r.shown[m.ID] == m.State
		r.shown[m.ID] = m.State
		if slices.Contains([]string{api.Received, api.Read, api.Notice}, m.State) {
			delete(r.shown, m.ID)
		}
		return printed
	})
	r.feed.Watch = slices.Sorted(maps.Keys(r.shown))
	for ; len(r.feed.Watch) > maxWatched; r.feed.Watch = r.feed.Watch[1:] {
		delete(r.shown, r.feed.Watch[0])
	}
	return page
}

// idBeforeLast finds the message just before the last n, or 0.
func idBeforeLast(conn api.Conn, target string, n int) (int64, error) {
	for query := (api.HistoryQuery{Target: target}); ; {
		query.Limit = min(max(n, 0), pageSize-1) + 1
		page, err := api.History.Call(conn, query)
		if err != nil || len(page) < query.Limit {
			return 0, err
		}
		if n < pageSize {
			return page[0].ID, nil
		}
		query.Before, n = page[0].ID, n-pageSize
	}
}

// messageText puts all that roost knows before the sender's words, where they cannot imitate it.
// Reactions follow, less deeply indented than the sender's further lines.
func messageText(m api.Message, place string, details bool) string {
	head := date(m.Written()) + "  " + when(place != "", place+"  ")
	if m.State == api.Notice || m.State == api.Gap {
		return head + "-- " + when(details, fmt.Sprintf("[id %d] ", m.ID)) + indent(m.Text)
	}
	facts := messageFacts(m, details)
	text := head + when(m.Action, "* ") + m.From + when(facts != "", " ["+facts+"]")
	if m.Action {
		text += " " + indent(m.Deed())
	} else {
		text += ": " + indent(m.Text)
	}
	for _, r := range m.Reactions {
		text += "\n  + " + r.From + ": " + r.Text
	}
	return text
}

func messageFacts(m api.Message, details bool) string {
	waiting := m.State == api.Waiting && !m.Leaves.IsZero()
	facts := phrases(when(m.Mine, m.State), when(waiting, "until "+m.Leaves.Local().Format("15:04")), m.Note,
		when(m.Unverified, "unverified"), when(m.OddTime, "clock was wrong"))
	if m.ReplyTo != nil {
		facts = phrases(facts, fmt.Sprintf("reply to %d by %s", *m.ReplyTo, m.Parent.From))
	} else if m.Parent != nil {
		facts = phrases(facts, "reply to a message that is not here")
	}
	if f := m.File; f != nil {
		facts = phrases(facts, "file "+f.Name, count(int(f.Size), "byte"),
			when(f.Done < f.Parts, fmt.Sprintf("%d of %d parts", f.Done, f.Parts)))
	}
	if details && !m.Mine {
		facts = phrases(facts, "came "+date(m.Time), signalText(m.Signal))
	}
	if details && m.Hops != nil {
		facts = phrases(facts, count(*m.Hops, "hop"))
	}
	unsent := slices.Contains([]string{api.Queued, api.Waiting, api.Sent, api.Failed}, m.State)
	return phrases(facts, when(details || unsent || m.File != nil, fmt.Sprint("id ", m.ID)))
}
