%% The program of replies.scm, with a process for each tenant.
%% - A tenant's table is its process dictionary, which is updated in place.
%% - Erlang's timers tick in milliseconds. So that this does not count against it, the sender polls
%%   the clock and yields, unless it is given wait=sleep.
%% - Delays are kept outside the heap, so that the recorder has nothing to collect.
-module(replies).
-export([main/1]).

-define(STRIDE, 7919).

main(Arguments) ->
    process_flag(trap_exit, false),
    Settings = maps:from_list([list_to_tuple(string:split(A, "=")) || A <- Arguments]),
    [Count, Entries, Requests, Rate] =
        [list_to_integer(maps:get(K, Settings)) || K <- ["tenants", "entries", "requests", "rate"]],
    Wait = list_to_atom(maps:get("wait", Settings, "poll")),
    Main = self(),
    Delays = atomics:new(Requests, []),
    Recorder = spawn_link(fun() ->
        receive {start, Start} -> record(Delays, Start, Rate, Requests) end,
        Main ! recorded
    end),
    Tenants = list_to_tuple([start_tenant(Entries, Recorder) || _ <- lists:seq(1, Count)]),
    erlang:garbage_collect(),
    report("live-mib", erlang:memory(processes) / 1048576),
    Start = now_ns(),
    Recorder ! {start, Start},
    send(0, Requests, Tenants, Start, Rate, Wait),
    receive recorded -> ok end,
    Sorted = lists:sort([atomics:get(Delays, I) / 1.0e6 || I <- lists:seq(1, Requests)]),
    report("median-ms", lists:nth(Requests div 2 + 1, Sorted)),
    report("99th-percentile-ms", lists:nth(99 * Requests div 100 + 1, Sorted)),
    report("longest-ms", lists:last(Sorted)),
    halt().

report(Name, Figure) -> io:format("~s ~w~n", [Name, Figure]).

now_ns() -> erlang:monotonic_time(nanosecond).

due(Request, Start, Rate) -> Start + Request * 1000000000 div Rate.

send(Requests, Requests, _, _, _, _) -> ok;
send(Request, Requests, Tenants, Start, Rate, Wait) ->
    wait_until(due(Request, Start, Rate), Wait),
    element(Request * ?STRIDE rem tuple_size(Tenants) + 1, Tenants) ! Request,
    send(Request + 1, Requests, Tenants, Start, Rate, Wait).

wait_until(Time, Wait) ->
    case now_ns() >= Time of
        true -> ok;
        false when Wait =:= poll -> erlang:yield(), wait_until(Time, Wait);
        false -> receive after 1 -> wait_until(Time, Wait) end
    end.

record(_, _, _, 0) -> ok;
record(Delays, Start, Rate, Left) ->
    receive Request -> atomics:put(Delays, Request + 1, now_ns() - due(Request, Start, Rate)) end,
    record(Delays, Start, Rate, Left - 1).

start_tenant(Entries, Recorder) ->
    Main = self(),
    Tenant = spawn_link(fun() ->
        lists:foreach(fun order/1, lists:seq(1, Entries)),
        erlang:garbage_collect(),
        Main ! ready,
        serve(Entries, Recorder, rand:seed_s(exsp))
    end),
    receive ready -> Tenant end.

order(Key) -> put(Key, {Key, binary:copy(<<"x">>, 40), lists:duplicate(8, Key)}).

serve(Entries, Recorder, Random) ->
    receive Request ->
        Next = replace(20, Entries, Random),
        Recorder ! Request,
        serve(Entries, Recorder, Next)
    end.

replace(0, _, Random) -> Random;
replace(Left, Entries, Random) ->
    {Key, Next} = rand:uniform_s(Entries, Random),
    order(Key),
    replace(Left - 1, Entries, Next).
