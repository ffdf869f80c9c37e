;; R6RS's input and output, over Tally's ports.
;; - A file or a standard stream carries both bytes and UTF-8, so transcoding one to that changes
;;   nothing. Other input is decoded whole when its port is transcoded.

(define-library (tally private rnrs notation)
  (import (tally system))
  (export read-hash style)
  (begin
    (define char-names
      '(("#\\nul" . #\null) ("#\\esc" . #\escape) ("#\\vtab" . #\xb) ("#\\page" . #\xc)))

    (define (read-hash reader word)
      (cond ((assoc word char-names) => cdr)
            ((string=? word "#\\linefeed") #\newline)
            ((string=? word "#vu8")
             (unless (eq? (reader-next reader) #\() (reader-fail reader "expected ( after #vu8"))
             (reader-leaf reader (reader-bytevector reader)))
            ((and (> (string-length word) 1) (memv (string-ref word 1) '(#\' #\` #\,)))
             (reader-fail reader (substring word 0 2) " is not supported, as Tally has no "
                          "syntax-case; use syntax-rules"))
            (else (reader-fail-unknown reader))))

    (define (style printer x)
      (cond ((bytevector? x)
             (print-sequence printer "#vu8(" x (bytevector-length x) bytevector-u8-ref)
             #t)
            ((and (char? x) (printer-readably? printer))
             (let ((named (filter (lambda (entry) (eqv? (cdr entry) x)) char-names)))
               (and (pair? named) (begin (write-string (caar named) (printer-port printer)) #t))))
            (else #f)))))

(define-library (tally private rnrs transcoders)
  (import (tally system) (tally private rnrs support) (tally private rnrs conditions)
          (only (rnrs bytevectors) utf8->string utf16->string string->utf16 bytevector->u8-list
                u8-list->bytevector))
  (export latin-1-codec utf-8-codec utf-16-codec eol-style native-eol-style error-handling-mode
          make-transcoder native-transcoder transcoder-codec transcoder-eol-style
          transcoder-error-handling-mode bytevector->string string->bytevector native?)
  (begin
    (define-record-type <codec> (make-codec) codec?)
    (define latin-1 (make-codec))
    (define utf-8 (make-codec))
    (define utf-16 (make-codec))

    (define (latin-1-codec) "(latin-1-codec) The codec for ISO 8859-1." latin-1)
    (define (utf-8-codec) "(utf-8-codec) The codec for UTF-8." utf-8)
    (define (utf-16-codec) "(utf-16-codec) The codec for UTF-16." utf-16)

    (define line-ends
      '((none #\newline) (lf #\newline) (cr #\return) (crlf #\return #\newline) (nel #\x85)
        (crnel #\return #\x85) (ls #\x2028)))

    (document eol-style "(eol-style name) The symbol lf, cr, crlf, nel, crnel, ls or none, quoted.")
    (define-syntax eol-style
      (syntax-rules ()
        ((_ name) (checked-symbol eol-style (lf cr crlf nel crnel ls none) name))))

    (define (native-eol-style) "(native-eol-style) The symbol none." 'none)

    (document error-handling-mode
      "(error-handling-mode name) The symbol ignore, raise or replace, quoted.")
    (define-syntax error-handling-mode
      (syntax-rules ()
        ((_ name) (checked-symbol error-handling-mode (ignore raise replace) name))))

    (document transcoder-codec "(transcoder-codec transcoder) Its codec.")
    (document transcoder-eol-style "(transcoder-eol-style transcoder) Its way of ending lines.")
    (document transcoder-error-handling-mode
      "(transcoder-error-handling-mode transcoder) What it does with what its codec lacks.")
    (define-record-type <transcoder>
      (new-transcoder codec eol-style mode)
      transcoder?
      (codec transcoder-codec)
      (eol-style transcoder-eol-style)
      (mode transcoder-error-handling-mode))

    (define make-transcoder
      (case-lambda
        ((codec)
         "(make-transcoder codec [eol-style mode]) A way between bytes and text."
         (make-transcoder codec 'none))
        ((codec style) (make-transcoder codec style 'replace))
        ((codec style mode)
         (unless (codec? codec) (%wrong-type 'make-transcoder "a codec" codec))
         (unless (assq style line-ends) (%wrong-type 'make-transcoder "an eol-style" style))
         (unless (memq mode '(ignore raise replace))
           (%wrong-type 'make-transcoder "an error-handling-mode" mode))
         (new-transcoder codec style mode))))

    (define native (make-transcoder utf-8))

    (define (native-transcoder) "(native-transcoder) The transcoder for plain UTF-8." native)

    (define (checked who x)
      (if (transcoder? x) x (%wrong-type who "a transcoder" x)))

    ;; Whether a port that carries both bytes and text does what TRANSCODER would.
    (define (native? who transcoder)
      (and (eq? (transcoder-codec (checked who transcoder)) utf-8)
           (memq (transcoder-eol-style transcoder) '(none lf))))

    (define (with-line-feeds text)
      (let next ((chars (string->list text)) (previous #f) (done '()))
        (cond ((null? chars) (list->string (reverse done)))
              ((and (eqv? previous #\return) (memv (car chars) '(#\newline #\x85)))
               (next (cdr chars) #f done))
              (else (next (cdr chars)
                          (car chars)
                          (cons (if (memv (car chars) '(#\return #\x85 #\x2028))
                                    #\newline
                                    (car chars))
                                done))))))

    ;; TEXT, with each character that is BAD? dealt with as TRANSCODER says.
    (define (mended who transcoder text bad? replacement make-problem)
      (define (mend char)
        (cond ((not (bad? char)) char)
              ((eq? (transcoder-error-handling-mode transcoder) 'raise)
               (raise-condition (make-problem char) who "cannot transcode" (list char)))
              (else (and (eq? (transcoder-error-handling-mode transcoder) 'replace) replacement))))
      (list->string (filter values (map mend (string->list text)))))

    (define (bytevector->string bytes transcoder)
      "(bytevector->string bytes transcoder) The text that BYTES stand for."
      (let* ((who 'bytevector->string)
             (codec (transcoder-codec (checked who transcoder)))
             (text (cond ((eq? codec utf-8) (utf8->string bytes))
                         ((eq? codec utf-16) (utf16->string bytes 'big))
                         (else (list->string (map integer->char (bytevector->u8-list bytes))))))
             (text (if (and (eq? codec utf-8) (equal? (string->utf8 text) bytes))
                       text
                       (mended who transcoder text (lambda (char) (eqv? char #\xfffd)) #\xfffd
                               (lambda (char) (make-i/o-decoding-error #f))))))
        (if (eq? (transcoder-eol-style transcoder) 'none) text (with-line-feeds text))))

    (define (string->bytevector text transcoder)
      "(string->bytevector string transcoder) The bytes that stand for STRING."
      (let* ((who 'string->bytevector)
             (codec (transcoder-codec (checked who transcoder)))
             (line-end (list->string (cdr (assq (transcoder-eol-style transcoder) line-ends))))
             (port (open-output-string)))
        (unless (string? text) (%wrong-type who "a string" text))
        (string-for-each (lambda (char)
                           (if (eqv? char #\newline)
                               (write-string line-end port)
                               (write-char char port)))
                         text)
        (let ((text (get-output-string port)))
          (cond ((eq? codec utf-8) (string->utf8 text))
                ((eq? codec utf-16) (string->utf16 text))
                (else (let ((text (mended who transcoder text
                                          (lambda (char) (char>? char #\xff)) #\?
                                          (lambda (char) (make-i/o-encoding-error #f char)))))
                        (u8-list->bytevector (map char->integer (string->list text)))))))))))

(define-library (rnrs io ports)
  (import (tally system) (tally private rnrs support) (tally private rnrs conditions)
          (tally private rnrs notation) (tally private rnrs transcoders) (rnrs enums))
  (reexport (tally private rnrs file-conditions) (except (tally private rnrs transcoders) native?))
  (export &i/o-decoding make-i/o-decoding-error i/o-decoding-error? &i/o-encoding
          make-i/o-encoding-error i/o-encoding-error? i/o-encoding-error-char file-options
          buffer-mode buffer-mode? eof-object eof-object? port? port-transcoder textual-port?
          binary-port? transcoded-port port-has-port-position? port-position
          port-has-set-port-position!? set-port-position! close-port call-with-port input-port?
          port-eof? open-file-input-port open-bytevector-input-port
          (rename open-input-string open-string-input-port) standard-input-port current-input-port
          make-custom-binary-input-port make-custom-textual-input-port (rename read-u8 get-u8)
          (rename peek-u8 lookahead-u8) get-bytevector-n get-bytevector-n! get-bytevector-some
          get-bytevector-all (rename read-char get-char) (rename peek-char lookahead-char)
          get-string-n get-string-n! get-string-all get-line get-datum output-port?
          flush-output-port output-port-buffer-mode open-file-output-port
          open-bytevector-output-port call-with-bytevector-output-port open-string-output-port
          call-with-string-output-port standard-output-port standard-error-port current-output-port
          current-error-port make-custom-binary-output-port make-custom-textual-output-port put-u8
          put-bytevector put-char put-string put-datum open-file-input/output-port
          make-custom-binary-input/output-port make-custom-textual-input/output-port)
  (begin
    (define options-of (enum-set-constructor (make-enumeration '(no-create no-fail no-truncate))))

    (document file-options
      "(file-options name ...) A set of no-create, no-fail and no-truncate, for opening a file.")
    (define-syntax file-options
      (syntax-rules ()
        ((_ name ...)
         (options-of
          (list (checked-symbol file-options (no-create no-fail no-truncate) name) ...)))))

    (document buffer-mode "(buffer-mode name) The symbol none, line or block, quoted.")
    (define-syntax buffer-mode
      (syntax-rules ()
        ((_ name) (checked-symbol buffer-mode (none line block) name))))

    (define (buffer-mode? x)
      "(buffer-mode? x) Whether X is none, line or block."
      (and (memq x '(none line block)) #t))

    (define (checked-port who x)
      (if (port? x) x (%wrong-type who "a port" x)))

    (define (output-port-buffer-mode port)
      "(output-port-buffer-mode port) The symbol block."
      (if (output-port? port) 'block (%wrong-type 'output-port-buffer-mode "an output port" port)))

    (define (port-transcoder port)
      "(port-transcoder port) The native transcoder if PORT carries both bytes and text, or #f."
      (and (binary-port? (checked-port 'port-transcoder port))
           (textual-port? port)
           (native-transcoder)))

    (define (port-has-port-position? port)
      "(port-has-port-position? port) #f: no port has a position."
      (not (checked-port 'port-has-port-position? port)))

    (define (port-has-set-port-position!? port)
      "(port-has-set-port-position!? port) #f: no port has a position."
      (not (checked-port 'port-has-set-port-position!? port)))

    (define-syntax define-refused
      (syntax-rules ()
        ((_ reason name ...) (begin (define name (refusal 'name reason)) ...))))

    (define-refused "positions in ports" port-position set-port-position!)
    (define-refused "ports that both read and write" open-file-input/output-port)
    (define-refused "custom ports" make-custom-binary-input-port make-custom-textual-input-port
      make-custom-binary-output-port make-custom-textual-output-port
      make-custom-binary-input/output-port make-custom-textual-input/output-port)

    ;;; Opening

    (define (optional options index)
      (and (> (length options) index) (list-ref options index)))

    (define (refuse-encoding who)
      ((refusal who "way to write this port in that encoding; use string->bytevector")))

    ;; TRANSCODER may be #f, for none.
    (define (transcoded who port transcoder)
      (cond ((or (not transcoder) (and (native? who transcoder) (textual-port? port))) port)
            ((input-port? port)
             (let ((bytes (call-with-port port get-bytevector-all)))
               (open-input-string
                (if (eof-object? bytes) "" (bytevector->string bytes transcoder)))))
            (else (refuse-encoding who))))

    (define (transcoded-port port transcoder)
      "(transcoded-port port transcoder) A textual port over the binary PORT."
      (unless (binary-port? (checked-port 'transcoded-port port))
        (%wrong-type 'transcoded-port "a binary port" port))
      (native? 'transcoded-port transcoder)
      (transcoded 'transcoded-port port transcoder))

    (define (open-file-input-port path . options)
      "(open-file-input-port path [file-options buffer-mode transcoder]) A port that reads PATH."
      (let ((who 'open-file-input-port))
        (transcoded who (%open-in-name-of who #f open-binary-input-file path)
                    (optional options 2))))

    ;; #t or #f; or the symbol unknown in a sandbox that may not read PATH.
    (define (presence who path)
      (guard (problem ((permission-error? problem) 'unknown))
        (%open-in-name-of who #f file-exists? path)))

    (define (open-file-output-port path . options)
      "(open-file-output-port path [file-options buffer-mode transcoder]) \
       A port that writes PATH, which must be new unless the options say otherwise."
      (define who 'open-file-output-port)
      (define (given? option)
        (and (pair? options) (enum-set-member? option (car options))))
      (let ((present (presence who path))
            (transcoder (optional options 2)))
        (cond ((and transcoder (not (native? who transcoder))) (refuse-encoding who))
              ((and (not present) (given? 'no-create))
               (raise-condition (make-i/o-file-does-not-exist-error path) who "no such file:"
                                (list path)))
              ((and (eq? present #t) (not (or (given? 'no-fail) (given? 'no-create))))
               (raise-condition (make-i/o-file-already-exists-error path) who
                                "the file already exists:" (list path)))
              ((and present (given? 'no-truncate))
               ((refusal 'no-truncate "way to write into a file without emptying it")))
              (else (%open-in-name-of who #f open-binary-output-file path)))))

    (define (open-bytevector-input-port bytes . options)
      "(open-bytevector-input-port bytes [transcoder]) A port that reads BYTES."
      (transcoded 'open-bytevector-input-port (open-input-bytevector bytes) (optional options 0)))

    ;; PORT, and a procedure that returns what CONTENTS has gained since it was last called.
    (define (with-extractor port contents size copy finish)
      (let ((taken (box 0)))
        (values port
                (lambda ()
                  (let* ((all (contents port))
                         (fresh (copy all (unbox taken))))
                    (set-box! taken (size all))
                    (finish fresh))))))

    (define (open-string-output-port)
      "(open-string-output-port) A port, and a procedure that takes the text that it was given."
      (with-extractor (open-output-string) get-output-string string-length string-copy values))

    (define (open-bytevector-output-port . options)
      "(open-bytevector-output-port [transcoder]) \
       A port, and a procedure that takes the bytes that it was given."
      (if (optional options 0)
          (with-extractor (open-output-string) get-output-string string-length string-copy
                          (lambda (text) (string->bytevector text (car options))))
          (with-extractor (open-output-bytevector) get-output-bytevector bytevector-length
                          bytevector-copy values)))

    (define (call-and-extract who procedure opened)
      (check-port-user who procedure 1)
      (let-values (((port extract) opened))
        (procedure port)
        (extract)))

    (define (call-with-string-output-port procedure)
      "(call-with-string-output-port procedure) The text that PROCEDURE writes to its port."
      (call-and-extract 'call-with-string-output-port procedure (open-string-output-port)))

    (define (call-with-bytevector-output-port procedure . options)
      "(call-with-bytevector-output-port procedure [transcoder]) The bytes that PROCEDURE writes."
      (call-and-extract 'call-with-bytevector-output-port procedure
                        (apply open-bytevector-output-port options)))

    (define (standard-input-port)
      "(standard-input-port) The current input port."
      (current-input-port))

    (define (standard-output-port)
      "(standard-output-port) The current output port."
      (current-output-port))

    (define (standard-error-port)
      "(standard-error-port) The current error port."
      (current-error-port))

    ;;; Input

    (define (port-eof? port)
      "(port-eof? port) Whether the input PORT is at its end."
      (eof-object?
       (if (binary-port? (checked-port 'port-eof? port)) (peek-u8 port) (peek-char port))))

    (define (get-bytevector-n port count)
      "(get-bytevector-n port count) The next COUNT bytes, or fewer, or the end-of-file object."
      (read-bytevector count port))

    (define (get-bytevector-n! port bytes start count)
      "(get-bytevector-n! port bytes start count) Reads into BYTES, and returns how many came."
      (%check-count 'get-bytevector-n! start)
      (%check-count 'get-bytevector-n! count)
      (read-bytevector! bytes port start (+ start count)))

    (define chunk-size 4096)

    (define (get-bytevector-some port)
      "(get-bytevector-some port) At least one byte, and more that are ready; or the end of file."
      (let ((bytes (open-output-bytevector)))
        (let next ((count 0))
          (cond ((and (or (= count 0) (and (< count chunk-size) (u8-ready? port)))
                      (not (eof-object? (peek-u8 port))))
                 (write-u8 (read-u8 port) bytes)
                 (next (+ count 1)))
                ((= count 0) (read-u8 port))
                (else (get-output-bytevector bytes))))))

    (define (read-to-end read join port)
      (let next ((chunks '()))
        (let ((chunk (read chunk-size port)))
          (cond ((not (eof-object? chunk)) (next (cons chunk chunks)))
                ((null? chunks) chunk)
                (else (apply join (reverse chunks)))))))

    (define (get-bytevector-all port)
      "(get-bytevector-all port) All the bytes that are left, or the end-of-file object."
      (read-to-end read-bytevector bytevector-append port))

    (define (get-string-all port)
      "(get-string-all port) All the text that is left, or the end-of-file object."
      (read-to-end read-string string-append port))

    (define (get-string-n port count)
      "(get-string-n port count) The next COUNT characters, or fewer, or the end-of-file object."
      (read-string count port))

    (define (get-string-n! port target start count)
      "(get-string-n! port string start count) Reads into STRING, and returns how many came."
      (let ((text (read-string count port)))
        (cond ((eof-object? text) text)
              (else (string-copy! target start text)
                    (string-length text)))))

    (define (get-line port)
      "(get-line port) The text up to the next line feed, or the end-of-file object."
      (let next ((chars '()))
        (let ((char (read-char port)))
          (cond ((and (char? char) (not (char=? char #\newline))) (next (cons char chars)))
                ((and (eof-object? char) (null? chars)) char)
                (else (list->string (reverse chars)))))))

    (define (get-datum port)
      "(get-datum port) The next datum in R6RS's notation, or the end-of-file object."
      (reader-run (make-reader port #f #f (dialect-named #f 'r6rs))))

    ;;; Output

    (define (put-u8 port byte)
      "(put-u8 port byte) Writes BYTE."
      (write-u8 byte port))

    (define (put-char port char)
      "(put-char port char) Writes CHAR."
      (write-char char port))

    (define-syntax define-put
      (syntax-rules ()
        ((_ name write text)
         (define name
           (case-lambda
             ((port items) text (write items port))
             ((port items start) (write items port start))
             ((port items start count)
              (%check-count 'name start)
              (%check-count 'name count)
              (write items port start (+ start count))))))))

    (define-put put-bytevector write-bytevector
      "(put-bytevector port bytes [start count]) Writes COUNT of the BYTES from START.")
    (define-put put-string write-string
      "(put-string port string [start count]) Writes COUNT characters of STRING from START.")

    (define (put-datum port x)
      "(put-datum port x) Writes X in R6RS's notation."
      (print-styled 'put-datum style #t x port))))

(define-library (rnrs io simple)
  (import (tally system) (only (tally private rnrs notation) style)
          (only (rnrs io ports) get-datum open-file-output-port)
          (prefix (only (scheme write) display) plain-))
  (reexport (tally private rnrs file-conditions))
  (export eof-object eof-object? call-with-input-file call-with-output-file input-port? output-port?
          current-input-port current-output-port current-error-port with-input-from-file
          with-output-to-file open-input-file open-output-file close-input-port close-output-port
          read-char peek-char read write-char newline display write)
  (begin
    (define (open-output-file path)
      "(open-output-file path) A port that writes the file at PATH, which must be new."
      (open-file-output-port path))

    (define (call-with-output-file path procedure)
      "(call-with-output-file path procedure) Calls PROCEDURE on a port that writes a new file."
      (check-port-user 'call-with-output-file procedure 1)
      (call-and-close-port (open-file-output-port path) procedure))

    (define (with-output-to-file path thunk)
      "(with-output-to-file path thunk) Calls THUNK with its output going to a new file."
      (check-port-user 'with-output-to-file thunk 0)
      (call-with-current-port current-output-port (open-file-output-port path) thunk))

    (define read
      (case-lambda
        (()
         "(read [port]) The next datum in R6RS's notation, or the end-of-file object."
         (get-datum (current-input-port)))
        ((port) (get-datum port))))

    (define display
      (case-lambda
        ((x)
         "(display x [port]) Writes X for people, in R6RS's notation."
         (display x (current-output-port)))
        ((x port)
         (if (or (string? x) (number? x) (symbol? x) (char? x))
             (plain-display x port)
             (print-styled 'display style #f x port)))))

    (define write
      (case-lambda
        ((x)
         "(write x [port]) Writes X so that read gives it back, in R6RS's notation."
         (write x (current-output-port)))
        ((x port) (print-styled 'write style #t x port))))))

(define-library (rnrs files)
  (reexport (tally private rnrs file-conditions))
  (export file-exists? delete-file))
