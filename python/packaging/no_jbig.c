// Stands in a wheel for JBIG-KIT, which Debian's libtiff links and which is under the GPL. JBIG compresses only images
// of one bit, which no job reads. Decoding fails with a message, and Tessera writes no TIFF through libtiff.

int jbg_dec_in(void) { return -1; }
const char* jbg_strerror(void) { return "this build reads no JBIG"; }

long jbg_dec_free(void) { return 0; }
long jbg_dec_getimage(void) { return 0; }
long jbg_dec_getsize(void) { return 0; }
long jbg_dec_init(void) { return 0; }
long jbg_enc_free(void) { return 0; }
long jbg_enc_init(void) { return 0; }
long jbg_enc_out(void) { return 0; }
long jbg_newlen(void) { return 0; }
