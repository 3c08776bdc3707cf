(* Does what its first argument says. *)
external careless : string -> string = "careless"
external careful : string -> string = "careful"
external calls_back : (unit -> unit) -> string -> string = "calls_back"
external die : int -> int = "die"

let[@inline never] fresh () = String.make 20 'x'

let[@inline never] allocate rounds =
  let rec loop n kept = if n = 0 then kept else loop (n - 1) (Sys.opaque_identity (n, fst kept)) in
  fst (loop (rounds * 90_000) (0, 0))

let[@inline never] use stub collect =
  let text = fresh () in
  let result = stub text in
  collect ();
  ignore (Sys.opaque_identity (text, result))

let[@inline never] closures n =
  let rec even k = if k = 0 then n > 0 else odd (k - 1) and odd k = k <> 0 && even (k - 1) in
  let second = Sys.opaque_identity odd in
  Gc.minor ();
  ignore (second 3)

let[@inline never] rec descend n =
  if n = 0 then allocate 2 else let text = fresh () in descend (n - 1) + String.length text

let[@inline never] compact () =
  let all = ref (List.init 100_000 (fun _ -> fresh ())) in
  let kept = List.hd !all and last = List.nth !all 99_999 in
  Gc.minor ();
  all := [];
  Gc.compact ();
  ignore (Sys.opaque_identity (kept, last))

let () =
  (match Sys.argv.(1) with
   | "clean" -> use careful Gc.minor; ignore (allocate 30)
   | "careful" -> use careful Gc.minor
   | "stale" -> use careless Gc.minor; ignore (die 11)
   | "natural" -> ignore (allocate 1); use careless (fun () -> ignore (allocate 2)); ignore (die 9)
   | "forgotten" -> use careless Gc.minor; ignore (allocate 30)
   | "closures" -> closures (Array.length Sys.argv)
   | "callback" -> use (calls_back Gc.minor) ignore
   | "deep" -> ignore (descend 20_000)
   | "compact" -> compact ()
   | _ -> exit 2);
  print_int (Gc.quick_stat ()).minor_collections
